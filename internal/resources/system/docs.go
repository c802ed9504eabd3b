package system

const cronDoc = `A job that cron runs on a schedule.

Each job is the file /etc/cron.d/tend-NAME. A name with anything but letters, digits,
dashes and underscores is respelled and given a suffix, as cron passes over other
files. The file belongs to tend's own user, and is private if it holds a secret.

The command reaches the shell as it is written: a % needs no escape. It must be one
line of at most 990 bytes. tend check refuses a schedule that cron would. A job
comes after its user, and a user that does not exist is an error. Cron itself is
neither installed nor started. It is tested with Debian's cron, and not with cronie.

Undo removes the file, or puts back what was there.`

const cronExample = `cron "backup" {
  schedule = "30 2 * * mon-fri"
  run      = "tar czf /var/backups/etc-$(date +%F).tgz /etc"
  env      = {"MAILTO": "ops@example.com"}
}

cron "old report" { state = "absent" }
`

const hostnameDoc = `The host's name, in the running kernel and in /etc/hostname.

The two are checked separately, and a change to either is repaired at once. Comments
in the file stay. A program can declare only one name. /etc/hosts is left to
hosts_entry.

Undo puts back both, unless someone has changed them since.`

const hostnameExample = `hostname "web1" {}
hosts_entry "web1.example.com" { ip = "127.0.1.1", aliases = ["web1"] }
`

const mountDoc = `A mounted filesystem, and its entry in /etc/fstab.

It runs mount and umount, and changes the entry only after they succeed. Resources
beneath the mount point come after it, and so does a dir of the same path, which
sets the mode and owner of what is mounted. Whatever else is mounted at the point
is unmounted, once a trial has shown that the device can be mounted. An unmount is
never forced: a busy filesystem is an error, and is tried again.

Options that differ are changed by a remount. The flags (ro, nosuid, nodev, noexec,
nosymfollow, sync, lazytime and those for access times) are off unless they are named, so
dropping one remounts; a bind mount may also keep those of its source. A
filesystem's own options are compared as the kernel spells them, so size=1G and
vers=4 cause no remount. One that is dropped stays in force until the next mount,
and one that a remount cannot change is an error. A filesystem that has turned
read-only after a disk error is left so. All can read /etc/fstab, and a command's
arguments: keep passwords in a credentials file.

A changed entry is followed by a daemon-reload where systemd runs; if that fails, the
log says so. A symlink on the way to the point or the device is refused unless root
owns it, or it leads to something of its own owner. That is checked just before mount
runs, and not at boot, so keep both out of folders that others can write.

Swap is not covered. Network filesystems, FUSE and finding a device by UUID or label
are untested.

Undo unmounts, or mounts what was there with its earlier options, takes back the
entry, and removes a mount point that tend made. In a user namespace it cannot
mount a tmpfs again, as the kernel shows its owner by an id from outside.`

const mountExample = `mount "/srv/data" { device = "LABEL=data", fstype = "ext4", options = ["noatime", "nodev"], pass = 2 }
dir "/srv/data" { mode = "0750" }

mount "/dev/shm" { device = "tmpfs", fstype = "tmpfs", options = "nosuid,nodev,noexec" }
mount "/srv/www/files" { device = "/srv/data/files", options = ["bind", "ro"] }
`

const sysctlDoc = `A kernel parameter, live and in /etc/sysctl.d.

The live value and the file /etc/sysctl.d/99-tend-KEY.conf are checked separately.
The kernel reports no changes, so the value is polled every 2s; poll sets another
interval. Values are written as given, and compared without regard to white
space. One that the kernel refuses, or reads back differently, is an error, leaves the
old value, and is not written to the file. A parameter that can only be written, such as
vm.drop_caches, is for exec.

An interface's name may hold dots, as in net.ipv4.conf.eth0.100.rp_filter, and the
parameter comes after that interface. Other files are not read: where one that
sorts later sets the same key, it wins at boot until tend has run.

Undo puts back the earlier value, and removes the file.`

const sysctlExample = `sysctl "net.ipv4.ip_forward" { value = 1 }
sysctl "net.ipv4.tcp_rmem" { value = "4096 131072 6291456" }
`
