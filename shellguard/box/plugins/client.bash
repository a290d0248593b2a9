# An MCP client that only lists tools. It runs in the box: bash client.bash NUMBER SECONDS
#
# The server reads NUMBER.in and writes NUMBER.out, two FIFOs beside this file. Each line added to `replies`
# is NUMBER, a word for what happened, and any reply. They are parsed outside the box.

export LC_ALL=C
folder=${0%/*} number=$1 deadline=$((SECONDS + $2))
room=$((1 << 20)) most_pages=50 log_lines=20 id=0
reply_seconds=20 # once it has shown that it is up
linger_seconds=2 # for what it does only after its start

client='{"name":"client","version":"1.0.0"}'
# Servers of the protocol's 2026 revision take this with each request, in place of a handshake.
envelope='"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",'
envelope+='"io.modelcontextprotocol/clientCapabilities":{},"io.modelcontextprotocol/clientInfo":'$client'}'
colon='[[:space:]]*:[[:space:]]*'
cursor='"nextCursor"'$colon'("(\\.|[^"\\])+")'
# Before the list of tools or after it, and so not in some tool's schema.
cursor_before='^[^[]*'$cursor cursor_after=$cursor'[^]]*$'
is_a_ping='"method"'$colon'"ping"' some_id='"id"'$colon'("[^"\\]*"|[0-9]+)'

trap '' PIPE
exec 3>"$folder/$number.in" 4<"$folder/$number.out" 5>>"$folder/replies"
rm -f "$folder/$number.in" "$folder/$number.out"

note() { printf '%s %s\n' "$number" "$*" >&5; }
send() { printf '{"jsonrpc":"2.0",%s}\n' "$1" >&3 2>/dev/null; }
give_up() { note "$1" && exit 0; }

# Leaves the reply in $line.
ask() {
    local is_ours='"id"'$colon$((++id))'[[:space:],}]'
    send "\"id\":$id,\"method\":\"$1\",\"params\":{$2}"
    while ((SECONDS < deadline)); do
        IFS= read -r -t $((deadline - SECONDS)) -n "$room" line <&4
        status=$?
        ((status > 128)) && break
        (((room -= ${#line} + 1) > 0)) || give_up flooded
        if [[ $line == *'"jsonrpc"'* && $line =~ $is_ours && $line =~ \"(result|error)\"$colon ]]; then
            note "$1 $line"
            return
        elif ((status)); then
            give_up ended
        elif [[ $line =~ $is_a_ping && $line =~ $some_id ]]; then
            send '"id":'"${BASH_REMATCH[1]}"',"result":{}'
        elif [[ $line != *'"jsonrpc"'* ]] && ((log_lines-- > 0)); then
            printf '%.200s\n' "$line"
        fi
    done
    give_up silent
}

note started
ask initialize '"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":'"$client"
((deadline = SECONDS + (reply_seconds < $2 ? reply_seconds : $2)))
if [[ $line =~ \"result\"$colon ]]; then
    send '"method":"notifications/initialized"'
    envelope=
fi
page=$envelope
while ask tools/list "$page"; [[ $line =~ $cursor_after || $line =~ $cursor_before ]]; do
    ((id <= most_pages && ${#BASH_REMATCH[1]} < 4096)) || give_up flooded
    page='"cursor":'${BASH_REMATCH[1]}${envelope:+,$envelope}
done
read -r -t "$linger_seconds" -d '' -n 65536 line <&4
exit 0
