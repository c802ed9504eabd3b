package edit

// editingDoc ends the Doc of each kind.
const editingDoc = `

All edits of one file, of any of the kinds line, block, setting and hosts_entry,
that are ready together make one atomic write. Edges between them split it.
Each edit's validate command judges every write, and if one refuses, nothing
changes. An edit that cannot be made fails alone. Of two edits that cannot both
hold, the one that would take back the other fails, where tend check has not
already refused them; the edits of mount and hostname count too. Editing a file
whose whole content is managed is a conflict.

Every other byte stays: comments, order, line ends, a byte-order mark, text that
is not UTF-8. So do the owner, mode and extended attributes, but for the setuid and
setgid bits of root's file in another user's folder. If someone else
changes the file before the write, the edits are made again on their version. A
symlink is followed if root or tend's own user owns it, or if it leads to a file of
its own owner. A file may be up to 32 MiB and 2,000,000 lines. UTF-16, and lines
that end in a bare carriage return, are refused.

A file that create makes belongs to tend's own user. For another owner or mode, declare
a file of that path with no content.

A diff shows only the lines that change. There is none for a secret, nor for a
file that is not readable by all.

Undo takes back this edit alone, in each file that it has had, and only where it is
still as tend left it. It stays if another edit wants a line of it, and a heading stays
if other lines are under it. A file that tend created goes too, with the folders made
for it, if no more than white space or {} is left in it. Removed lines may come back
in another order, and JSON in another layout.`

const lineDoc = `One line of a file.

Without match, the line is added unless the file has it. With match, the first
line that matches becomes text, unless the file has that already, and any other
that matches is removed; so keep the expression narrow. A line that is there is
never moved, and a new one is never put inside a block. When the state is absent,
every line that equals text or matches is removed.` + editingDoc

const lineExample = `line "no root logins" {
  path     = "/etc/ssh/sshd_config"
  text     = "PermitRootLogin no"
  match    = '^#?PermitRootLogin\s'
  validate = "sshd -t -f {}"
}

line "no old mirror" {
  path  = "/etc/apt/sources.list"
  match = 'old\.example\.com'
  state = "absent"
}
`

const blockDoc = `Some lines of a file, between two marker comments.

The markers are "# BEGIN tend: NAME" and "# END tend: NAME". Whatever stands between
them is replaced, and a second copy of the block is removed. A block that is
there is never moved. A marker without its partner is an error, since the extent
of the block would be a guess.` + editingDoc

const blockExample = `block "proxy" {
  path = "/etc/environment"
  text = """
    http_proxy=http://proxy.example.com:3128
    no_proxy=localhost
    """
}
`

const settingDoc = `One key of an INI, JSON, YAML or "Key value" file.

| Format | Guessed for | Rules |
|---|---|---|
| ini | .ini, .cnf, .repo, .desktop | key = value under [section]. A comment may follow a value. Also fits files of KEY=value. |
| systemd | unit files, /etc/systemd/**.conf | As ini, but comments have lines of their own, and a backslash continues a line. |
| sshd | sshd_config, ssh_config and their .d folders | Key value, in any case. Match and Host blocks are left alone unless section names one. |
| plain | login.defs | Key value, with no sections. |
| json, yaml | .json, .yaml, .yml | key is a dotted path through maps; missing ones are made. |

In the first four, the value is written as it is given, with no quoting; a bool is
yes or no for sshd and plain. A new key goes after its commented-out default, or else
after the last key of its section, which is added if need be. Lines that repeat
the key with another value are removed; use line for a key that is meant to
repeat. For sshd, where the first line wins, later ones stay, except those of Port,
ListenAddress and the Allow and Deny lists, which add up.

A setting for sshd fails, and names the place, if sshd would first meet another value
in a file that sshd_config includes, or in sshd_config itself ahead of a file in
sshd_config.d. Where the program manages that other file too, it is only a warning.
Match blocks, keywords that add up and ssh_config are not checked in this way.

In JSON and YAML, values are compared by meaning, and a list or map is replaced
whole. The file must be one document with a map at the top, with no repeated keys;
JSON may have no comments. A key cannot lead into a list. An edit that would
change anything else, as through a YAML anchor, is refused.` + editingDoc

const settingExample = `setting "PasswordAuthentication" {
  path     = "/etc/ssh/sshd_config"
  value    = false
  validate = "sshd -t -f {}"
}

setting "php memory" {
  path    = "/etc/php/8.2/fpm/php.ini"
  section = "PHP"
  key     = "memory_limit"
  value   = "256M"
}

setting "log-opts.max-size" { path = "/etc/docker/daemon.json", value = "10m", create = true }
setting "dns" { path = "/etc/docker/daemon.json", value = ["192.0.2.53"], create = true }
`

const hostsDoc = `A host's line in /etc/hosts.

The name has one IPv4 and one IPv6 address at most. Other lines that give it
another address of the same family are removed, or lose the name if it is only an
alias there. A comment on the line stays. Where the file is a mount point, as in a
container, it is written in place.` + editingDoc

const hostsExample = `hosts_entry "db.example.com" { ip = "192.0.2.10", aliases = ["db"] }
hosts_entry "db over IPv6" { host = "db.example.com", ip = "2001:db8::10" }
hosts_entry "old.example.com" { state = "absent" }
`
