"""Where programs take a secret that no name gives away. `--password` and its like need no row.

A row is the words that the command must hold, if any, then `>` and the places:

    -p       that option's value: the next word, or the rest of this one
    -p+      only the rest of the word, since `-p` alone asks for it
    2, last  an operand, counted from the last of the words before `>`
    all      every operand
    stdin    what `echo`, `printf`, a here-string or a here-document gives it

A place that ends in `:`, `%`, `,`, `/` or `=` holds the secret after the first such character. One that
ends in `?` counts only if its value looks like a password. `!` marks a word that the command must not hold.
A word that ends in `.` stands for all that start so.
"""

from functools import cache

from shellguard.lazy import NamedTuple

_TABLE = {
    # Databases and queues
    "mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlshow mysqlpump mysqlbinlog mysqlslap mysqlsh"
    " mysql_upgrade mariadb mariadb-dump mariadb-admin mariadb-check mariadb-import": "-p+",
    "mysqladmin mariadb-admin": "password > 1",
    "mongo mongosh mongodump mongorestore mongoexport mongoimport mongostat mongotop mongofiles cqlsh"
    " cypher-shell beeline mycli rabbitmqadmin": "-p",
    "redis-cli redis-benchmark valkey-cli keydb-cli": "-a; auth|AUTH > last",
    "sqlcmd bcp osql tsql mssql-cli mosquitto_pub mosquitto_sub ipmitool": "-P",
    "sqlplus sqlldr rman expdp impdp": "1/",
    "vsql": "-w",
    "rabbitmqctl": "add_user|change_password|authenticate_user > 2",
    "neo4j-admin": "set-initial-password > 1",
    "etcdctl": "--user:",
    # Logins
    "curl": "-u: -U: -E: --user: --proxy-user: --cert:",
    "http https xh xhs httpie": "-a: --auth:; bearer > -a",
    "ab": "-A: -P:",
    "lftp": "-u,",
    "sshpass ncftp ncftpget ncftpput rdesktop twine evil-winrm": "-p",
    "plink pscp psftp putty": "-pw",
    "xfreerdp xfreerdp3 wlfreerdp": "/p:",
    "smbclient smbget smbcacls rpcclient net": "-U% --user%",
    "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldapcompare ldapmodrdn ldappasswd": "-w",
    "ldappasswd": "-s -a",
    "slappasswd": "-s",
    "snmpwalk snmpget snmpset snmpbulkwalk snmptrap": "-c -A -X",
    "login": "-p",  # a subcommand of docker, podman, helm, az, oc, cf and many more
    "sudo": "-S|--stdin > stdin",
    "su passwd smbpasswd kinit vncpasswd cryptsetup": "stdin",
    "chpasswd": "stdin:",
    "useradd usermod": "-p",
    "htpasswd mosquitto_passwd": "-b > last",
    "htpasswd": "-i > stdin",
    "wpa_passphrase": "2",
    "dscl": "-passwd > last",
    "nmcli": "password > 1",
    "networksetup": "-setairportnetwork > 3",
    "security": "add-generic-password|add-internet-password > -w; unlock-keychain|create-keychain > -p;"
    " import > -P; set-key-partition-list > -k",
    # Archives and keys
    "7z 7za 7zr 7zz rar unrar": "-p+ -hp+",
    "zip unzip": "-P",
    "openssl": "enc|aes-256-cbc|aes-128-cbc|des3 > -k -K; -hmac; passwd > last",
    "ssh-keygen": "-N -P",
    "oathtool": "-b|--base32|--totp > last",
    # Services
    "ngrok": "add-authtoken|authtoken|add-api-key > 1",
    "vault bao": "login|unseal > 1; kv put|patch > all=",
    "cargo": "login > 1",
    "wandb": "login > 1",
    "snyk": "auth > 1",
    "zrok": "enable > 1",
    "cloudflared": "service install > 1",
    "mc mcli": "alias set > 4; user add > 3",
    "bw": "unlock > 1; login > 2",
    "rclone": "obscure > 1",
    "grafana grafana-cli": "reset-admin-password > last",
    "glab doctl": "auth > -t",
    "nuget": "push > -k -ApiKey; setApiKey|setapikey > 1; add|update > -p",
    "poetry uv": "publish > -p -t",
    "gh": "secret set > -b --body stdin",
    "kubectl oc k": "secret > --from-literal=",
    "docker podman": "secret create > stdin",
    "wrangler": "secret put > stdin",
    "gcloud": "secrets create|add > stdin",
    "fly flyctl supabase doppler": "secrets set > all=",
    "aws": "SecureString > --value",
    "az": "secret set > --value",
    "pulumi": "--secret set > 2",
    "dotnet": "user-secrets set > 2",
    "codecov vercel influx": "-t",
    "gitlab-runner": "register > -r -t",
    "consul": "-encrypt",
    "composer poetry bundle": "config > last?",
    "composer poetry": "config http-basic. > 2; config pypi-token.|bearer.|github-oauth.|gitlab-token. > 1",
    "op": "signin > last?",
    "vercel netlify": "env add > stdin",
    "secret-tool pass gopass": "store|insert > stdin",
    "base64": "!-d|-D|--decode > stdin?",
    "ansible-vault": "encrypt_string > 1",
}
# For these, `--password` asks for it and takes no value.
PROMPTING = frozenset(("psql", "pg_dump", "pg_dumpall", "pg_restore", "pg_basebackup", "createdb", "dropdb"))
# Their own options end where the command that they run starts. With each, the options that take a value.
WRAPPERS = {"sshpass": ("-p", "-f", "-d", "-P"), "sudo": ("-u", "-g", "-p")}

_SEPARATORS = ":%,/="
_APART = str.maketrans(dict.fromkeys("/'\"`();|&=<", " "))


class Place(NamedTuple):
    needs: list[list[str]]  # for each word that the command must hold, its spellings
    forbids: list[str]
    where: str
    separator: str
    is_attached: bool
    is_certain: bool


@cache
def _rows() -> dict[str, list[str]]:
    rows: dict[str, list[str]] = {}
    for names, uses in _TABLE.items():
        for name in names.split():
            rows.setdefault(name, []).append(uses)
    return rows


def is_listed(program: str) -> bool:
    return program in _rows()


@cache
def places_of(program: str) -> list[Place]:
    places = []
    for use in ";".join(_rows()[program]).split(";"):
        needed, _, spots = use.rpartition(">")
        needs = [word.split("|") for word in needed.split() if word[0] != "!"]
        forbids = [each for word in needed.split() if word[0] == "!" for each in word[1:].split("|")]
        for spot in spots.split():
            separator = spot[-1] if spot[-1] in _SEPARATORS else ""
            where = spot.removesuffix(separator).rstrip("+?")
            places.append(Place(needs, forbids, where, separator, spot[-1] == "+", spot[-1] != "?"))
    return places


def may_be_given_one(text: str) -> bool:
    """A quick look, which says no to most pastes."""
    words = set(text.translate(_APART).split())
    letters = {letter for word in words if word[0] == "-" and word[1:2] != "-" for letter in word[1:12]}

    def may_hold(word: str) -> bool:
        return word in (text if word[-1] == "." else words) or (word[0] == "-" and word[1] in letters)

    for program in words.intersection(_rows()):
        if program in WRAPPERS and f"{program} -" not in text:
            continue
        for needs, _, where, *_ in places_of(program):
            if all(any(map(may_hold, need)) for need in needs) and (where[0] != "-" or may_hold(where)):
                return True
    return not {"-u", "-U", "--user", "--username"}.isdisjoint(words) and not letters.isdisjoint("pP")
