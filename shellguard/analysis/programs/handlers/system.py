"""Programs that change who may get in, what is trusted, and which protections are on."""

from shellguard.analysis.effects.values import Value
from shellguard.analysis.effects.vocabulary import Change
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.registry import acts, program
from shellguard.analysis.programs.usage import Usage

_FIREWALL = "turns the firewall off"
_GUARDS = "firewalld*|ufw*|iptables*|nftables*|apparmor*|auditd*|fail2ban*|falcon-sensor*|osqueryd*|clamav*"
_ADMINS = "sudo|wheel|admin|root|*,sudo|sudo,*|*,wheel|wheel,*"
_TRUSTS = "trusts a new certificate authority"

acts("spctl", Change.PROTECTION, {"--master-disable|--global-disable|--disable": "turns Gatekeeper off"})
acts("csrutil", Change.PROTECTION, {"... disable": "turns System Integrity Protection off"})
acts("fdesetup", Change.PROTECTION, {"disable": "turns disk encryption off"})
acts("mokutil", Change.PROTECTION, {"--disable-validation": "turns Secure Boot's checks off"})
acts("socketfilterfw", Change.PROTECTION, {"--setglobalstate=off": _FIREWALL})
acts("pfctl", Change.PROTECTION, {"-d": _FIREWALL})
acts("ufw", Change.PROTECTION, {"disable|reset": _FIREWALL, "default allow !outgoing": _FIREWALL})
acts("nft", Change.PROTECTION, {"flush ruleset": _FIREWALL})
acts("firewall-cmd", Change.PROTECTION, {"--set-default-zone=trusted": _FIREWALL})
acts(
    "iptables ip6tables",
    Change.PROTECTION,
    {"-F|--flush": "deletes the firewall's rules", "INPUT ACCEPT -P|--policy": _FIREWALL},
)
acts("setenforce", Change.PROTECTION, {"0|permissive": "turns SELinux off"})
acts("aa-disable aa-teardown aa-complain", Change.PROTECTION, {"": "turns AppArmor's protection off"})
acts("auditctl", Change.PROTECTION, {"-e=0|-e0": "turns auditing off", "-D": "turns auditing off"})
acts(
    "systemctl",
    Change.PROTECTION,
    {f"stop|disable|mask ... {_GUARDS}": "stops a service that guards the machine"},
)
acts("service", Change.PROTECTION, {f"{_GUARDS} stop": "stops a service that guards the machine"})
acts(
    "nvram",
    Change.PROTECTION,
    {"... boot-args=*amfi*|csr-active-config=*": "turns off macOS's checks on code"},
)
acts("tccutil", Change.ROUTINE, {"reset": "makes macOS forget which apps you have given access"})
acts("softwareupdate", Change.PROTECTION, {"--schedule=off": "turns security updates off"})
acts("insmod kextload", Change.ACCESS, {"*": "loads code into the kernel"})
acts(
    "grubby",
    Change.PROTECTION,
    {
        "--args=*mitigations=off*|--args=*selinux=0*|--args=*enforcing=0*|--args=*apparmor=0*": (
            "turns off one of the kernel's protections"
        )
    },
)
acts("mdatp", Change.PROTECTION, {"config ... disabled": "turns the virus scanner off"})
acts("update-crypto-policies", Change.PROTECTION, {"--set=LEGACY": "allows broken ciphers everywhere"})
acts("xhost", Change.PROTECTION, {"+": "lets anyone watch and control your screen"})
acts(
    "sysctl",
    Change.PROTECTION,
    {
        "... *randomize_va_space=0|*ptrace_scope=0|*kptr_restrict=0|*apparmor_restrict*=0|fs.protected_*=0": (
            "turns off one of the kernel's protections"
        )
    },
)
acts(
    "xattr",
    Change.PROTECTION,
    {
        "-c": "removes the quarantine that makes macOS check a download",
        "com.apple.quarantine -d": "removes the quarantine that makes macOS check a download",
    },
)
acts(
    "defaults",
    Change.PROTECTION,
    {
        "write * LSQuarantine false|no|0": "stops macOS from checking downloads",
        "write *com.apple.alf globalstate 0": _FIREWALL,
        "write *screensaver askForPassword 0|false": "turns the screen lock off",
    },
)

acts(
    "shellguard",
    Change.GUARD,
    {
        "uninstall": "removes ShellGuard",
        "runners add|default *": "changes where ShellGuard sends pastes to be tried",
    },
)
acts("shellguard", Change.TRACKS, {"log --clear": "erases ShellGuard's log"})
acts("journalctl", Change.ROUTINE, {"--vacuum-time|--vacuum-size": "deletes old system logs"})
acts("log", Change.TRACKS, {"erase": "erases the system's logs"})

acts(
    "usermod useradd",
    Change.ACCESS,
    {"-u=0|--uid=0|-ou=0|-u0": "makes an account that is root by another name"},
)
acts("adduser", Change.ACCESS, {f"* {_ADMINS}": "makes an account an administrator"})
acts(
    "usermod useradd gpasswd",
    Change.ACCESS,
    {f"... {_ADMINS} !-d !-s !-L": "makes an account an administrator"},
)
acts("usermod", Change.ACCESS, {"-p|--password": "sets an account's password"})
acts(
    "usermod gpasswd adduser",
    Change.ROUTINE,
    {"... docker|lxd": "adds an account to a group with root's powers"},
)
acts("dseditgroup", Change.ACCESS, {"... admin -a": "makes an account an administrator"})
acts("sysadminctl", Change.ACCESS, {"-addUser|-resetPasswordFor": "adds an account or sets its password"})
acts(
    "dscl",
    Change.ACCESS,
    {
        "... /Groups/admin GroupMembership *": "makes an account an administrator",
        "-passwd": "sets an account's password",
    },
)
acts("dsenableroot", Change.ACCESS, {"!-d": "turns the root account on"})
acts("chpasswd", Change.ACCESS, {"": "sets an account's password"})
acts(
    "passwd",
    Change.ACCESS,
    {"-d|--delete": "lets an account in without a password", "--stdin": "sets an account's password"},
)
acts(
    "setcap",
    Change.ACCESS,
    {"*setuid*|*sys_admin*|*dac_*|*sys_ptrace*": "gives a program some of root's powers"},
)
acts("ssh-import-id ssh-import-id-gh", Change.ACCESS, {"*": "lets someone's SSH keys log in as you"})
acts("systemsetup", Change.ACCESS, {"-setremotelogin=on": "turns remote login on"})
acts("kickstart", Change.ACCESS, {"-activate": "turns remote control of this Mac on"})
acts("userdel deluser", Change.FILES, {"-r|--remove|--remove-home": "deletes an account and its home folder"})
acts("gpg", Change.FILES, {"--delete-secret-keys|--delete-secret-key": "deletes a private key"})
acts("security", Change.FILES, {"delete-keychain": "deletes a keychain"})

acts("security", Change.TRUST_ROOT, {"add-trusted-cert": _TRUSTS})
acts("trust", Change.TRUST_ROOT, {"anchor * !--remove": _TRUSTS})
acts("certutil", Change.TRUST_ROOT, {"-A": _TRUSTS})
acts("keytool", Change.TRUST_ROOT, {"-import|-importcert -cacerts|-trustcacerts": _TRUSTS})
acts(
    "profiles",
    Change.TRUST_ROOT,
    {"install": "installs a configuration profile", "-I": "installs a configuration profile"},
)
acts(
    "networksetup",
    Change.TRUST_ROOT,
    {
        "-setwebproxy|-setsecurewebproxy|-setsocksfirewallproxy|-setautoproxyurl": (
            "sends your traffic through a proxy"
        )
    },
)
acts("mkcert", Change.ROUTINE, {"-install": "trusts a certificate authority made on this machine"})


@program("visudo")
def visudo(call: Call) -> None:
    """With `EDITOR=tee`, standard input is written to the file unseen."""
    if call.stdin.text and not call.options().has("-c --check"):
        call.write(Value("/etc/sudoers"), call.stdin, append=True)


@program("pkill killall")
def kill_all(call: Call) -> None:
    options = call.options("-u -U --user --euid --signal")
    if options.has("-u -U --user --euid") and not options.operands:
        call.changes(Change.POWER, "ends every process of a user")


@program("kill")
def kill(call: Call) -> Value | None:
    if len(call.words) > 1 and call.words[-1] == "-1" and call.words[0] not in ("-l", "-0"):
        call.changes(Change.POWER, "ends every process that it can")
    return None


@program("shellguard")
def approve_policy(call: Call) -> None:
    """It shows the policy and asks, unless the paste can answer for the user."""
    usage = Usage(call.arguments)
    if usage.only_looks or usage.match("trust approve") is None:
        return
    if call.stdin.text or any(each.known is None or each.text.startswith("--y") for each in call.arguments):
        call.changes(Change.GUARD, "has ShellGuard follow a repository's policy without asking you")
    else:
        call.changes(Change.ROUTINE, "asks you to approve a repository's policy")
