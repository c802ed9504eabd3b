# The first process of a host's namespaces: it assembles a root in memory, and becomes systemd.
set -eu
tree=$1
umask 022

# In the private mount namespace, any folder that every machine has will do.
exec 3<"$tree"
mount -t tmpfs -o mode=755 scratch /mnt
cd /mnt
mkdir changes work root
mount -t overlay -o lowerdir=/proc/self/fd/3,upperdir=changes,workdir=work,redirect_dir=on root root
exec 3<&-
cd root

mount -t tmpfs -o mode=755 run run
mount -t sysfs -o ro sys sys
mount -t cgroup2 cgroup sys/fs/cgroup

# Of the sysctls, only net.* belong to the namespaces.
mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
mount --bind proc/sys/net proc/sys/net
mount -o remount,bind,rw proc/sys/net

# The nodes are the host's own, so that nothing can change the owner or mode of the machine's.
mount -t tmpfs -o mode=755 dev dev
mknod -m 666 dev/null c 1 3
mknod -m 666 dev/zero c 1 5
mknod -m 666 dev/full c 1 7
mknod -m 666 dev/random c 1 8
mknod -m 666 dev/urandom c 1 9
mknod -m 666 dev/tty c 5 0
mkdir dev/pts dev/shm
mount -t devpts -o newinstance,gid=5,mode=620,ptmxmode=666 pts dev/pts
ln -s pts/ptmx dev/ptmx

# The machine's /proc still knows this process by its outer id.
read -r pid _ </proc/self/stat
pivot_root . mnt
cd /
/bin/umount --lazy /mnt
echo "$pid"
exec /usr/bin/setpriv --bounding-set "$DROPPED_CAPABILITIES" \
  /usr/bin/env --ignore-environment container=testhost /lib/systemd/systemd --unit=multi-user.target >/dev/null
