package pkg

const pkgDoc = `A package of the system's package manager, apt or dnf.

Packages that are ready at the same time are installed in one transaction, and
removed in another. One that is unknown or cannot be installed fails alone, with
the tool's own words. Nothing prompts, and a configuration file that was changed
locally is kept. A package comes after every ` + "`repo`" + ` that does not itself wait for
it, and is blocked while one fails, unless it has ` + "`auto_edges = false`" + `.

A check reads dpkg's database directly, or asks rpm once for all packages, and
does so again only when the database has changed. A daemon watches it. While
another process holds the lock, tend waits for up to ` + "`lock_timeout`" + `, and then looks
again; it never deletes a lock. A half-installed package is installed again, and
an interrupted dpkg is finished before the next transaction. When tend is told to
stop, it lets a running transaction end first; under systemd, its unit needs
KillMode=mixed for that. If tend is killed, the transaction goes on without it,
unless systemd ends it with the rest of the unit. Otherwise only ` + "`timeout`" + `, an hour
by default, cuts one off.

The index is refreshed when the host has none, and when an installation fails (at
most once a minute). With ` + "`state = \"latest\"`" + ` it is also refreshed when it is older
than ` + "`index_age`" + `, though never by ` + "`tend plan`" + `. A name that no real package has
is satisfied by an installed package that provides it.

A transaction that would remove a package that the program declares, or one that
is essential or protected, is refused. That includes a package that another replaces:
declare the new name instead. Other packages that depend on a removed one
go with it: ` + "`tend plan`" + ` lists them, judging each removal on its own, and the log
names them. Unused dependencies stay.

A held package is changed only if ` + "`held`" + ` is set; otherwise ` + "`latest`" + ` leaves it
alone, and any other change fails.

Undo removes a package that was not there, without purging it or removing its
dependencies. It installs one that was removed, in its earlier version if the index
still has that. It puts back the hold and the version if the program set them, and
fails if that version is gone.

With dnf, ` + "`purged`" + ` is the same as ` + "`absent`" + `, and rpm's database is watched only in
/var/lib/rpm or /usr/lib/sysimage/rpm. Before dnf 5, ` + "`held`" + ` needs the versionlock plugin.`

const pkgExample = `pkg "nginx" {}
pkg "openssl" { state = "latest" }
pkg "postgresql-15" { version = "15.8-*", held = true }
pkg "telnet" { state = "purged" }
`

const repoDoc = `A package repository for apt or dnf, with its signing key.

With apt it is /etc/apt/sources.list.d/NAME.sources, and its key is
/etc/apt/keyrings/NAME.asc, trusted for this repository alone. With dnf they are
/etc/yum.repos.d/NAME.repo and /etc/pki/rpm-gpg/NAME.asc. A daemon watches both.
With neither a key nor ` + "`trusted`" + `, the keys that the host already trusts must do.
A key file may have up to 8 MiB. To fetch one, name a ` + "`download`" + ` in ` + "`key_source`" + `.

Packages come after repositories, whose index is refreshed by then. To have one
first, such as ca-certificates, name it in ` + "`after`" + `. New settings are tried before
they are written: if the index cannot be fetched, or apt finds it badly signed or
at odds with another source, the resource fails and the earlier files stay. Files
that someone has changed are put back at once, and the index is refreshed afterwards.
A refresh that failed, or that a crash cut off, stays due until it has succeeded.

If a URL holds credentials, or ` + "`url` or `options`" + ` is secret, only root can read the
file, and neither a diff nor the error of a package shows its URLs. apt still names
files in /var/lib/apt/lists after a URL's path, so a token is safer as its password.

Undo puts back the earlier files. Neither it nor ` + "`state = \"absent\"`" + ` removes packages,
or a key that dnf has imported into rpm's database.`

const repoExample = `download "/etc/tend-keys/example.gpg" { url = "https://apt.example.com/key.gpg" }

repo "example" {
  url        = "https://apt.example.com/debian"
  suites     = "bookworm"
  components = ["main"]
  key_source = "/etc/tend-keys/example.gpg"
}

pkg "example-agent" {}
`
