"""Which module knows which programs, so that a check imports only those that its text needs.

A test holds this to what the modules register. Where several know a program, the earlier goes first.
"""

PROGRAMS_IN = {
    "archives": "tar gtar bsdtar unzip zip 7z 7za hdiutil",
    "builtins": (
        ": true false sleep mkdir touch wait exit return break continue shopt setopt umask test [ cd pushd"
        " chdir popd pwd eval source . trap command builtin noglob nocorrect - which alias abbr export local"
        " declare typeset readonly unset set shift read mapfile readarray let psub history"
        " unfunction functions"
    ),
    "web": (
        "curl wget wget2 fetch aria2c axel lwp-download lynx w3m links elinks lwp-request irm iwr http"
        " https xh xhs"
    ),
    "cloud": (
        "terraform tofu terragrunt tf pulumi cdk cdktf serverless sls sst sam amplify copilot azd eb aws"
        " gcloud az doctl hcloud vercel netlify fly flyctl wrangler supabase aws-nuke cloud-nuke linode-cli"
        " oci ibmcloud scw openstack vultr-cli civo exo aliyun gsutil s3cmd s5cmd mc azcopy b2 bq rclone"
        " heroku railway render pscale neonctl turso dokku cf atlas firebase gh glab vault bao npm pnpm yarn"
        " cargo gem dotnet nuget crane skopeo pod poetry uv twine"
    ),
    "containers": (
        "docker podman nerdctl docker-compose podman-compose kubectl oc k lxc incus vagrant multipass helm"
        " helmfile kubeadm eksctl kops argocd flux istioctl nomad virsh vboxmanage kind minikube k3d qm pct"
        " govc"
    ),
    "credentials": (
        "gh gcloud az heroku op pass vault bw aws kubectl security secret-tool gpg git printenv age"
    ),
    "databases": (
        "psql pgcli mysql mariadb mycli sqlite3 sqlite duckdb sqlcmd sqlplus cqlsh clickhouse"
        " clickhouse-client cockroach snowsql trino presto beeline hive usql influx bq turso wrangler mongo"
        " mongosh redis-cli valkey-cli keydb-cli cypher-shell dropdb pg_dropcluster pg_restore mongorestore"
        " mongoimport mysqladmin mariadb-admin etcdctl consul kafka-topics kafka-topics.sh rabbitmqctl rails"
        " rake artisan manage.py django-admin prisma mix flyway liquibase alembic sequelize sequelize-cli"
        " typeorm dotnet wp supabase restic borg tmutil ceph rbd rados hdfs hadoop pg_resetwal rdiff-backup"
        " duplicity kopia velero pgbackrest"
    ),
    "decoders": (
        "base64 gbase64 base32 basenc xxd uudecode openssl gzip gunzip zcat gzcat pigz bzip2 bunzip2 bzcat"
        " xz unxz xzcat zstd unzstd zstdcat rev tr"
    ),
    "disks": (
        "mkfs mke2fs mkswap mkdosfs mkntfs newfs wipefs blkdiscard badblocks fio sg_format sg_sanitize"
        " nwipe scrub bmaptool cfdisk xfs_repair flashrom fastboot startosinstall createinstallmedia hdparm"
        " nvme fdisk gdisk sfdisk sgdisk parted gpart gpt diskutil asr cryptsetup lvremove vgremove pvremove"
        " lvreduce pvcreate mdadm zfs zpool btrfs shutdown reboot halt poweroff systemctl launchctl init"
        " telinit ipmitool kexec killall5"
    ),
    "filesystem": (
        "rm grm unlink srm rimraf shred gshred wipe truncate cp gcp mv install ln ditto dd gdd dcfldd chmod"
        " chown chgrp ls ssh-keygen"
    ),
    "shells": "sh bash zsh dash ksh mksh ash yash rbash csh tcsh fish",
    "wrappers": (
        "nohup setsid busybox toybox unbuffer chronic eatmydata fakeroot torsocks valgrind catchsegv"
        " microk8s k3s exec time gtime nice ionice stdbuf timeout gtimeout taskset chrt repeat chroot gosu"
        " su-exec caffeinate arch strace ltrace sshpass proxychains proxychains4 unshare setpriv prlimit"
        " systemd-inhibit firejail nsenter systemd-run xvfb-run wsl wsl.exe dotenv uv poetry pipenv pdm"
        " hatch rye conda mamba micromamba pixi doppler op railway bundle pnpm yarn rbenv pyenv asdf mise"
        " direnv aws-vault sudo doas pkexec run0 su runuser sg env xargs gxargs parallel watch flock script"
        " nix-shell screen tmux"
    ),
    "find": "find gfind",
    "git": "git hg svn",
    "network": (
        "nc ncat netcat telnet ztcp socat openssl dig nslookup host drill ping ping6 traceroute whois mail"
        " mailx sendmail mutt msmtp ssh autossh mosh scp rsync http.server simplehttpserver tmate upterm"
        " sshx ttyd gotty ngrok chisel gs-netcat telnetd cloudflared dockerd x11vnc bore frpc code anydesk"
        " rustdesk sftp"
    ),
    "packages": (
        "pip pipx pipenv poetry pdm gem cargo conda mamba micromamba brew snap flatpak helm uv npm pnpm"
        " yarn bun apt apt-get aptitude dnf yum zypper apk pkg port dpkg rpm pacman gdebi easy_install"
        " installer npx bunx pnpx uvx nix deno go add-apt-repository apt-add-repository apt-key rpmkeys"
        " pacman-key yum-config-manager"
    ),
    "remote_runs": "ansible gcloud az aws fly flyctl heroku adb minikube",
    "scheduling": "crontab at batch launchctl systemctl defaults",
    "scripts": (
        "python pypy node nodejs bun deno perl ruby php lua rscript julia tclsh swift osascript java make"
        " gmake open xdg-open pwsh powershell powershell.exe cc gcc clang g++ c++ rustc swiftc vi vim nvim"
        " ex"
    ),
    "system": (
        "spctl csrutil fdesetup mokutil socketfilterfw pfctl ufw nft firewall-cmd iptables ip6tables"
        " setenforce aa-disable aa-teardown aa-complain auditctl systemctl service nvram tccutil"
        " softwareupdate insmod kextload grubby mdatp update-crypto-policies xhost sysctl xattr defaults"
        " journalctl log usermod useradd adduser gpasswd dseditgroup sysadminctl dscl dsenableroot chpasswd"
        " passwd setcap ssh-import-id ssh-import-id-gh systemsetup kickstart userdel deluser gpg security"
        " trust certutil keytool profiles networksetup mkcert visudo pkill killall kill"
        " shellguard"
    ),
    "text": (
        "echo print printf cat gcat bat pv sponge tee head tail sort uniq less more tac dos2unix envsubst"
        " cut strings od hexdump nl fold paste iconv column sqlite3 wc md5 md5sum sha1sum sha256sum"
        " sha512sum shasum cksum grep egrep fgrep rg ag jq yq sed gsed awk gawk mawk nawk basename dirname"
        " realpath readlink mktemp pbpaste xclip xsel wl-paste"
    ),
}
