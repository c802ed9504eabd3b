package fetch

const downloadDoc = `A file fetched over HTTP or HTTPS.

It is streamed to a temporary file beside the path, and renamed into place only
once it is whole and its checksum fits. Until then the earlier file stays. Links,
ownership and undo are as for ` + "`file`" + `.

With a ` + "`checksum`" + `, a file that has it is never fetched, and one that does not is
fetched again. Without one, tend fetches once and remembers the digest. It fetches
again only when ` + "`url`" + ` changes or the file does, and then takes whatever the server
has. A check never uses the network, so neither does ` + "`tend plan`" + `.

An attempt fails when the server sends nothing for a minute, and a run after an
hour, or ` + "`timeout`" + `. The pause between attempts doubles from 250 ms to 30 s, and
respects Retry-After up to that. A wrong checksum or an untrusted certificate is
not tried again within the run. Up to 10 redirects are followed; one from https to
http only with a checksum. The user, password and query of a URL are never shown.`

const downloadExample = `download "/usr/local/bin/tool" {
  url      = "https://example.com/tool/1.4/tool-linux-amd64"
  checksum = "sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"
  mode     = "0755"
}
`

const archiveDoc = `The files of a tar or zip archive, extracted into a folder.

tend keeps a manifest of what it extracted. A daemon watches the archive and the
folder, and puts back a file that is changed or deleted. When the archive changes,
the old one's files that the new one lacks are removed. Other files in the folder
stay, and so do the owner and mode of directories that were there before. A file
that another resource manages is extracted if a new archive finds it missing and it is
not to be absent, and is otherwise left to that resource. A ` + "`dir`" + ` with ` + "`purge`" + ` on the folder itself is
a conflict. One further up spares the folder, and one on a subfolder decides what
stays there. The archive may be deleted afterwards, but a repair then fails.

The whole archive is checked, and all that must be written is staged in the folder,
before anything is renamed into place. So a bad archive or a full disk leaves the
earlier files whole. Each file is replaced atomically, but not all at one instant.
Nothing is changed or removed at or beyond a mount point in the folder; if an entry
there differs from the archive, the resource fails.

An archive is refused if it has an absolute name, a name with ` + "`..`" + `, a symlink that
is absolute or leads out of the folder, an entry beneath a symlink, a hard link to
anything but an earlier file of its own, or a device, FIFO or socket. The limits
are ` + "`max_size`" + ` (32 GiB by default), 500,000 entries, UTF-8 names of 1,024 bytes and
256 levels, 256 MiB of names and link targets in all,
and an xz dictionary or zstd window of 256 MiB. Encrypted zip files are
not read, nor xz files with a filter other than LZMA2.

Files belong to ` + "`owner`" + ` and ` + "`group`" + `, or else to tend's own user, never to the ids in
the archive. Modes lose setuid, setgid, the sticky bit, and write permission for
group and others. Files keep their modification times. Extended attributes are not
extracted.

` + "`state = \"absent\"`" + ` removes the archive's files, and the directories that it made if
that empties them. Undo also puts back what extraction replaced, in each ` + "`dest`" + `
that the resource has had. For that it keeps a copy of the archive's files that were
there already, even if they were right. It stops at links and mounts as that of
` + "`dir`" + ` does, but follows a link that stays within the folder.`

const archiveExample = `download "/var/cache/app-1.4.tar.gz" { url = "https://example.com/app-1.4.tar.gz" }

archive "/opt/app" {
  source = "/var/cache/app-1.4.tar.gz"
  strip  = 1
}
`

const gitDoc = `A checkout of a git repository at a branch, tag or commit.

It runs the ` + "`git`" + ` program (2.31 or later), which never prompts and runs no hooks.
With ssh, the server's key must be known already. A user and password in an http
URL are not stored in the checkout, and not shown. git refuses a checkout that
belongs to another user, so set ` + "`user`" + ` to its owner. It is never run as root in
or beneath a folder that another user can write to.

tend checks commits out with a detached HEAD, so it never moves a local branch. A
branch is followed: the remote is asked on every ` + "`tend apply`" + ` and ` + "`tend plan`" + `, and by a
daemon every 5 minutes, or as ` + "`poll`" + ` says, and at most once a second when files
change. A tag is looked up once, and a commit never. A name that is both is the
branch; write refs/tags/NAME for the tag. The remote has a minute to answer. While
it cannot be asked, a daemon keeps to its last answer and warns in the log, so that
an outage blocks nothing; ` + "`tend apply`" + ` fails.

git writes files in place, one after another. If that fails, as on a full disk, tend
puts the earlier commit's files back. That does not cover submodules. Files get the mode
0644 or 0755, whatever tend's umask. To keep them private, put the checkout in a private folder.

A daemon watches the folder. Deleted files are put back. A changed file that git
tracks is drift, but it is discarded only with ` + "`force = true`" + `: otherwise the
resource fails and the change stays. The same goes for a local commit that is on no
branch, and an untracked file that a new commit would overwrite. Other untracked
files stay, and a file that another resource manages is no drift. A purge
treats the folder as it does an archive's.

` + "`state = \"absent\"`" + ` removes the checkout. Without ` + "`force`" + ` it refuses if there are
changes, untracked or ignored files, stashes or local commits. Undo removes a
checkout that was not there, by the same rule, or goes back to the earlier remote
and commit. It cannot bring back what ` + "`force`" + ` has discarded, and it leaves a
checkout that was made over other files. Neither removes a link at the path, or
what that leads to.`

const gitExample = `git "/srv/site" {
  url   = "https://example.com/site.git"
  ref   = "main"
  force = true
  poll  = 1m
}

file "/srv/site-version" { content = @git["/srv/site"].commit }
`
