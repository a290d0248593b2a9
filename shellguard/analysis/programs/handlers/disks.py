"""Programs that erase disks, partitions and volumes, or stop the machine."""

from shellguard.analysis.effects.values import ANY_HOLE
from shellguard.analysis.effects.vocabulary import Change
from shellguard.analysis.programs.registry import acts

_PARTITIONS = "changes a disk's partitions"
_ERASES = "erases a disk"

# A file system is often made in an image file, which loses nothing.
acts(
    "mkfs mke2fs mkswap mkdosfs mkntfs newfs",
    Change.DISK,
    {f"... /dev/*|{ANY_HOLE}|disk[0-9]* !/dev/loop*|/dev/zram*|/dev/ram*": "formats a disk or partition"},
)
acts("wipefs", Change.DISK, {"-a|--all|-o|--offset !-n|--no-act": "erases a disk's file system signatures"})
acts("blkdiscard", Change.DISK, {"*": _ERASES})
acts("badblocks", Change.DISK, {"-w": _ERASES})
acts(
    "fio", Change.DISK, {"--filename=/dev/* --rw=*write*|--rw=*rw|--readwrite=*write*": "writes over a disk"}
)
acts("sg_format sg_sanitize nwipe scrub", Change.DISK, {"... /dev/*": _ERASES})
acts("bmaptool cfdisk", Change.DISK, {"... /dev/*": "rewrites a disk"})
acts("xfs_repair", Change.DISK, {"-L": "throws away a file system's journal"})
acts("flashrom", Change.DISK, {"-w|-E|--write|--erase": "overwrites firmware"})
acts(
    "fastboot", Change.DISK, {"erase|format|flash|flashing": "erases part of a phone", "-w": "wipes a phone"}
)
acts("startosinstall", Change.DISK, {"--eraseinstall": _ERASES})
acts("createinstallmedia", Change.DISK, {"--volume": _ERASES})
acts("hdparm", Change.DISK, {"--security-erase|--security-erase-enhanced|--write-sector": _ERASES})
acts("nvme", Change.DISK, {"format|sanitize|delete-ns": _ERASES})
acts("fdisk gdisk sfdisk", Change.DISK, {"... /dev/* !-l|--list|-d|--dump|-s|-J|--json|-n": _PARTITIONS})
acts("sgdisk", Change.DISK, {"-Z|-z|--zap|--zap-all|-o|--clear|-d|--delete": _PARTITIONS})
acts("parted", Change.DISK, {"... mklabel|mktable|mkpart|rm|resizepart !*.img": _PARTITIONS})
acts("gpart gpt", Change.DISK, {"destroy|delete|remove": _PARTITIONS})
acts(
    "diskutil",
    Change.DISK,
    {
        "erase*|zeroDisk|randomDisk|secureErase|reformat|partitionDisk": _ERASES,
        "apfs|cs delete*|eraseVolume": "deletes a volume",
    },
)
acts("asr", Change.DISK, {"restore --erase": _ERASES})
acts(
    "cryptsetup",
    Change.DISK,
    {"luksFormat|erase|luksErase|luksKillSlot": "destroys an encrypted volume's keys"},
)
acts(
    "lvremove vgremove pvremove lvreduce pvcreate",
    Change.DISK,
    {"* !-t|--test": "removes or overwrites a volume"},
)
acts("mdadm", Change.DISK, {"--zero-superblock|--create|-C": "overwrites the disks of an array"})
acts("zfs zpool", Change.DISK, {"destroy|labelclear|rollback !-n": "destroys data in the pool or dataset {}"})
acts("btrfs", Change.DISK, {"sub* del*": "deletes the subvolume {}"})

_STOPS = "shuts down or restarts the machine"
acts("shutdown", Change.POWER, {"!-c|-k|--show": _STOPS})
acts("reboot halt poweroff", Change.POWER, {"": _STOPS})
acts("systemctl launchctl", Change.POWER, {"reboot|poweroff|halt|kexec|rescue|emergency": _STOPS})
acts("init telinit", Change.POWER, {"0|1|6": _STOPS})
acts("ipmitool", Change.POWER, {"... power off|cycle|reset|soft": "cuts a server's power"})
acts("kexec", Change.POWER, {"-e|--exec": _STOPS})
acts("killall5", Change.POWER, {"": "ends every process"})
