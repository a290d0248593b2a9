"""Programs for files and text, here and over SSH."""

from shellguard.analysis.explain.purposes.table import IF_NEW, IMPOSSIBLE, LOOKS, POSSIBLE, UNKNOWN, does

does("pwd", LOOKS, "prints the current folder")
does("ls", LOOKS, "lists the files in {paths}")
does("ls tree", LOOKS, "lists files", unless="^-o")
does("stat file realpath readlink basename dirname", LOOKS, "reports on a file or its name")
does("cat less more bat", LOOKS, "shows {paths}")
does("cat less more bat", LOOKS, "shows the text that it is given")
does("tail", LOOKS, {"-f|-F": "shows {paths} as it grows, until Ctrl-C"}, valued="-n -c")
does("head", LOOKS, "shows the start of {paths}", valued="-n -c")
does("tail", LOOKS, "shows the end of {paths}")
does("head", LOOKS, "keeps the first lines of its input")
does("tail", LOOKS, "keeps the last lines of its input")
does(
    "grep egrep rg ag",
    LOOKS,
    {
        "-v": "leaves out the lines that match a pattern",
        "!-e|-f": "picks out the lines that match `{}`",
        "": "picks out the lines that match a pattern",
    },
    valued="-A -B -C -m -g -t --include --exclude",
    unless="^--pre",
)
does("find fd", LOOKS, "looks for files", unless=r"^-(?:f(?:print|ls)|[xX]$|-exec)")
does("sort", LOOKS, {"!-o|--output": "sorts lines"})
does("sort", IF_NEW, "sorts lines into {path -o|--output}", valued="-o --output")
does("uniq", IF_NEW, "drops repeated lines from {sources}, into {target}", valued="-f -s -w")
does("uniq", LOOKS, "drops or counts repeated lines")
does("wc", LOOKS, "counts lines, words or bytes")
does("jq", LOOKS, "picks parts out of JSON")
does("cut tr column", LOOKS, "works on text and prints the result")
does("base64", LOOKS, {"-d|-D|--decode": "decodes base64 text", "": "encodes as base64 text"}, unless="^-o")
does("sed", IF_NEW, {"-i": "edits files after copying each"}, unless=r"^-\w*i$")
does("sed", IMPOSSIBLE, {"-i|--in-place": "edits files in place"})
# Both languages can write files and start programs.
does("sed", LOOKS, {"!-f": "works on text and prints the result"}, unless=r"(?:^|[;/|#\d$}]\s*)g?[wWe]\b")
does(
    "awk gawk", LOOKS, {"!-f|-i": "works on text and prints the result"}, unless=r"system|print.*[>|]|getline"
)
does("sed awk gawk", UNKNOWN, "works on text with a script that can also write files or start programs")
does("diff cmp", LOOKS, "compares files")
does("sha256sum sha512sum shasum md5sum", LOOKS, {"-c|--check": "checks files against their checksums"})
does("sha256sum sha512sum shasum md5sum", LOOKS, "works out checksums")

does("mkdir", POSSIBLE, "makes the folder {paths}", valued="-m")
does("mktemp", POSSIBLE, "makes a temporary file or folder")
does("touch", POSSIBLE, "makes {paths} as an empty file, or only updates its date", valued="-d -t -r")
does("install", POSSIBLE, {"-d": "makes the folder {paths}"}, valued="-t -m -o -g")
does("cp install", IF_NEW, "copies {paths} into {path -t}", valued="-t")
does("cp install", IF_NEW, "copies {sources} to {target}")
does("mv", IF_NEW, "moves {paths} into {path -t}", valued="-t")
does("mv", IF_NEW, "moves {sources} to {target}")
# Where a symbolic link leads is read from the link's folder, so it stays as it was written.
does("ln", IF_NEW, {"-f|--force": "makes a link to {}"})
does("ln", POSSIBLE, "makes a link to {}")
does("rmdir", POSSIBLE, "removes {paths} if it is an empty folder")
does("tee", LOOKS, "passes text on and keeps a copy")
does("tar", LOOKS, {"-t|--list": "lists what an archive holds"}, valued="-f --file -C --directory")
does("tar", LOOKS, {"t|tf|tvf|tzf|tzvf|tvzf": "lists what an archive holds"})
does(
    "tar",
    IF_NEW,
    {
        "-x|--extract -C|--directory": "unpacks an archive into {path -C|--directory}",
        "-x|--extract": "unpacks an archive into the current folder",
        "x* -C": "unpacks an archive into {path -C}",
        "x*": "unpacks an archive into the current folder",
        "-c|--create": "packs {paths} into an archive",
        "c*": "packs files into an archive",
        "": "packs or unpacks an archive",
    },
)
does("unzip", LOOKS, {"-l": "lists what {path} holds"}, valued="-d")
does("unzip", IF_NEW, "unpacks {path} into {path -d}")
does("unzip gunzip", IF_NEW, "unpacks {path}")
does("gzip", IF_NEW, {"-d": "unpacks {paths}"})
does("zip gzip", IF_NEW, "compresses files")
does("code", POSSIBLE, {"--install-extension": "adds an extension to the editor, which runs its code"})
does("vi vim nvim nano emacs code subl", UNKNOWN, "opens {paths} in an editor")
does("vi vim nvim nano emacs code subl", UNKNOWN, "opens an editor")
does("open xdg-open", UNKNOWN, "opens {} in the program that belongs to it", valued="-a")
does("xclip xsel", LOOKS, {"-o": "prints what is on the clipboard"}, valued="-selection -sel")
does("pbpaste wl-paste", LOOKS, "prints what is on the clipboard")
does("pbcopy wl-copy xclip xsel", IF_NEW, "puts text on the clipboard")
does("gpg", IF_NEW, {"--dearmor": "turns a key from text into the form that apt reads"})
does("gpg", LOOKS, {"--verify": "checks a signature", "--list-keys|--list-secret-keys": "lists keys"})
does("gpg", POSSIBLE, {"--import": "adds keys to your key ring", "--full-generate-key": "makes a key pair"})

does(
    "ssh",
    UNKNOWN,
    {"-L": "logs in to {}, and leads a port of this machine through it ({-L})", "": "logs in to {}"},
    valued="-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w",
)
does("scp", IF_NEW, "copies {sources} to {target}", valued="-c -F -i -J -l -o -P -S")
does("rsync", IF_NEW, "copies {sources} to {target}", valued="-e -f --exclude --include --exclude-from")
does("ssh-keygen", LOOKS, {"-l|-y|-F": "shows an SSH key or its fingerprint"})
does("ssh-keygen", POSSIBLE, {"-R": "forgets the key of a host that you have logged in to"})
does("ssh-keygen", IF_NEW, {"-t": "makes an SSH key pair: a private key to keep, and a .pub file to share"})
does("ssh-keygen", IF_NEW, "makes or manages SSH keys")
does("ssh-agent", POSSIBLE, {"!-k": "starts the program that keeps SSH keys unlocked in memory"})
does("ssh-add", LOOKS, {"-l|-L": "lists the SSH keys that are unlocked"})
does("ssh-add", POSSIBLE, {"-d|-D": "locks SSH keys again", "": "keeps an SSH key unlocked in memory"})
does("ssh-copy-id", POSSIBLE, "lets your SSH key log in to {}", valued="-i -p -o")
does("ssh-keyscan", LOOKS, "asks a host for its SSH keys")
does("ping dig nslookup host traceroute", LOOKS, "asks the network about a host")
