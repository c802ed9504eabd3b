package account

const toolsDoc = "Accounts are read straight from the files in `/etc`, so a check starts no process, and a daemon " +
	"repairs an outside change at once. Changes are made with the system's `useradd`, `groupadd` and their " +
	"relatives, one at a time. While another program holds their lock, tend waits for up to a minute, " +
	"and never acts on a half-finished change.\n" +
	"\n" +
	"Only local accounts are managed. One of the same name in a directory such as LDAP is a different thing: " +
	"it is never changed or removed, and while it exists the tools refuse to create a local one. " +
	"This is tested with Debian's tools, and not with SELinux or a real directory. BusyBox's `adduser` is not supported."

const userDoc = "Manages a local user account.\n" +
	"\n" +
	"A user who is deleted from outside comes back with the uid, primary group, home, shell and comment " +
	"that they last had, even if the program names none, so their files stay theirs. " +
	"If another account has taken the uid meanwhile, they get a new one, with a warning. root is never removed.\n" +
	"\n" +
	"`groups` is a set, and naming the primary group in it changes nothing.\n" +
	"\n" +
	"A missing home is created from `/etc/skel`, whole or not at all, with the mode that `login.defs` gives. One that exists is left " +
	"as it is: use a `dir` for its owner and mode. A home is deleted only with `remove_home`, and neither deleted " +
	"nor moved unless it belongs to the user and holds no other user's home. It is not moved from or to a folder that another user can write to.\n" +
	"\n" +
	"The password's hash never shows in a command line, a report or a log. Setting one does not lift a lock, " +
	"unless `locked = false` says so. Only root can check `password`, `locked` and `expires`.\n" +
	"\n" +
	"The tools refuse to remove a user who has a running process, or to change their uid or home. " +
	"The resource then fails, and a daemon tries again.\n" +
	"\n" +
	"A user comes after its groups and the folder above its home, and before its keys and whatever it owns. " +
	"Two users who are each in the other's own group form a cycle: declare those groups, and name them in `group`.\n" +
	"\n" +
	"Undo removes a user that tend created, brings back one that it removed (but not the files of a deleted home, " +
	"or the password's ageing rules), and otherwise restores the fields that were managed. " +
	"An earlier hash is kept in a private file in the state folder.\n" +
	"\n" + toolsDoc

const userExample = `user "ops" {
  comment = "Operations"
  shell   = "/bin/bash"
  groups  = ["sudo", "adm"]
}

user "app" { system = true, home = "/srv/app", shell = "/usr/sbin/nologin" }

user "contractor" { expires = "2030-01-31", locked = true }
user "guest" { state = "absent", remove_home = true }
`

const groupDoc = "Manages a local group and its members.\n" +
	"\n" +
	"A group that is deleted from outside comes back with the gid that it last had, even if the program " +
	"names none. The group root is never removed.\n" +
	"\n" +
	"`members` is a set. A user whose primary group this is counts as a member already. A member must exist, " +
	"locally or in a directory, or be declared. Membership can be stated here, in a user's `groups`, or both. " +
	"An `exclusive` list on one side wins: a resource that would add to it from the other side fails.\n" +
	"\n" +
	"Undo removes a group that tend created, brings back one that it removed, " +
	"and otherwise restores the id and the memberships that were managed.\n" +
	"\n" + toolsDoc

const groupExample = `group "deploy" { gid = 2000 }
user "ci" { group = "deploy" }

user "ops" {}
group "sudo" { members = ["ops"], exclusive = true }
`

const sshKeyDoc = "Lets a public key log in as a user, by keeping it in their `authorized_keys`.\n" +
	"\n" +
	"A line is recognised by its key, and is kept exactly as declared, with its options and comment. " +
	"Other lines stay as they are, unless `exclusive` is set, which spares only comments. " +
	"When `key`, `user` or `path` changes, the key that the resource authorized before is removed. " +
	"All the keys of one user make one atomic write. `tend check` rejects a damaged key, a private key " +
	"and an option that sshd does not know; it does not look into an option's value.\n" +
	"\n" +
	"The user may be local or from a directory, and their home must exist. `~/.ssh` is kept at 0700 unless " +
	"a `dir` manages it, and the file at 0600, both owned by the user. A `path` outside the home keeps its owner " +
	"and mode; a new one belongs to root and is readable by all, as sshd needs. A daemon watches the file, " +
	"and follows a local user's home when it moves.\n" +
	"\n" +
	"Nothing in a home is taken on trust. A user's symlink is followed only to something of their own. " +
	"Any other, a hard link to another's file, and another's private file with more than keys in it are not " +
	"touched: the resource fails, or with `exclusive` puts a new file in their place. A FIFO is replaced " +
	"without being opened. The file may be up to 16 MiB.\n" +
	"\n" +
	"A `file` that manages the same content is a conflict. That is detected for `path`, `/root` and `/home/USER`, " +
	"but not for a home elsewhere.\n" +
	"\n" +
	"Undo puts back the lines that were there, and removes a file and folder that tend created once they are " +
	"empty. Owners and modes stay as they were corrected."

const sshKeyExample = `user "ops" {}

ssh_key "ops laptop" {
  user = "ops"
  key  = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIJqnf+e4uF5OVJLq2RYLl6ZaSZzwARVMfmFFiwIbyqo2 ops@laptop"
}

ssh_key "backup" {
  user    = "ops"
  key     = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGQT6XludrGnoOkPq4Bour0SZtH8PHwLqLZtM+ZC/7eV"
  options = ["restrict", "from=192.0.2.0/24", "command=/usr/local/bin/send-backup"]
}
`
