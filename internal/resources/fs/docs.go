package fs

const fileDoc = `A regular file: its existence, content, mode and ownership.

With neither ` + "`content` nor `source`" + `, a missing file is created empty and an existing
one keeps its bytes. Missing parent directories are created with mode 0755. The
umask plays no part.

New content is written beside the file, synced and renamed into place, so a
reader sees all of the old or all of the new. The owner, mode and extended
attributes (ACL, SELinux label) that the program does not set are kept; other
hard links keep the old content. An NFSv4 ACL is not kept if the mode takes
rights from the group or from others. A file that is a mount point, such as
/etc/hosts in a container, is written in place, and the log says so. A source
is streamed, whatever its size, and is not copied while someone has it open for
writing.

A symlink at the path is replaced, never followed; so is a FIFO, a socket or an
empty directory. A device, or a directory that is not empty, is an error. A link
earlier in the path is followed only if it cannot lend tend's rights to another
user; docs/security.md has the rules. Where another user could have planted a
hard link, the owner and mode are not changed through it. In another user's
folder, the {} of a validator is a path under /proc, which they cannot swap.

A change of content is shown as a diff when both sides are text of at most
256 KiB. There is no diff for a file that holds or last held a secret, nor for a
copy of a managed file that is not readable by all.

Undo puts back the earlier content, mode, ownership, extended attributes and
modification time, or the earlier symlink, or removes a file that was not there,
with the parents made for it if they are empty. Content that is as it was is not
written again, and keeps its time. Of a file whose content was not
managed, only the mode and ownership go back; setuid and setgid do only if it was
root's or tend's own user's, and its content has not changed. A FIFO or socket does
not come back. An absent resource that found nothing to remove has nothing to undo.`

const fileExample = `file "/etc/motd" { content = "Welcome to ${host.name}\n" }

file "/etc/sudoers.d/deploy" {
  content  = "deploy ALL=(root) NOPASSWD: /usr/bin/systemctl restart app\n"
  mode     = "0440"
  owner    = "root"
  validate = "visudo -cf {}"
}

file "/etc/nologin" { state = "absent" }
`

const dirDoc = `A directory, and if asked, what is beneath it.

Missing parents are created with mode 0755. A file or a stray symlink at the path
is replaced. A symlink to a directory that root or tend's own user made, such as
/lib on many systems, is an error, since replacing it would hide all behind it.

- ` + "`source`" + ` copies a tree: files, symlinks as they are, and subdirectories, each
  with the permissions of its original but no setuid, setgid or sticky bit. What
  leaves the source stays in the copy unless ` + "`purge`" + ` is set. Files that are not
  readable by all get no diff.
- ` + "`recurse`" + ` gives the owner, group and mode to everything beneath. A file gets
  execute bits only if it had one, and never gains setuid or setgid: "0750" makes
  plain files 0640. A file with hard links outside the directory is reported
  and left alone, unless it belongs to the ordinary user whose directory it is in.
  An ordinary user's symlink that leads out of the directory stays theirs, here
  and in a copy.
- ` + "`purge`" + ` removes what the program does not manage and the source does not
  provide. It looks inside subdirectories that merely lead to managed paths, but
  not inside managed ones. It waits while the program holds statements whose
  resources are unknown. It conflicts with an archive or a checkout in the same
  folder.

All three leave managed paths to their own resources, follow no link, cross no
mount point, touch no device, and go at most 256 levels deep. A plan lists 50
changes beneath the directory and counts the rest.

An absent directory is removed if it is empty. With ` + "`recurse` or `purge`" + ` it is
removed with all that it holds, unless that includes a managed path, a mount
point or a device: then nothing is removed. / is never removed or purged.

Undo puts back the directory and all that the resource has covered: purged and
overwritten files, owners and modes. For that it keeps a copy of those files in the
state folder. Directories that it created go if they are empty. What only ` + "`recurse`" + `
covered gets its owner and mode back if it is still there, by the rule of ` + "`file`" + `; a
link does if its target is the same. Strays, and what only ` + "`recurse`" + ` covers, are
saved when the resource is declared or changed and when tend starts, and not as a
daemon comes upon them. Undo does not bring back FIFOs, sockets or the sharing of
hard links. It goes through no link or mount that has since taken a subdirectory's
place, and fails while one is in the way of content to put back. A link from the
directory's own path to where it has been moved stays.`

const dirExample = `dir "/srv/app" { owner = "www-data", group = "www-data", mode = "0750", recurse = true }

# Only the files that the program declares may be here.
dir "/etc/app/conf.d" { purge = true }
file "/etc/app/conf.d/main.conf" { content = "workers = 4\n" }
`

const symlinkDoc = `A symbolic link.

The link is switched atomically: there is no moment without one. It takes the
place of a file or an empty directory, but a device or a directory that is not
empty is an error. Missing parents are created with mode 0755. The owner and
group are those of the link itself.

The target need not exist, and no ordering is inferred from it. An absent symlink
removes only a link: anything else at the path is an error.

Undo puts back the earlier link or file, or removes a link that was not there.`

const symlinkExample = `symlink "/etc/nginx/sites-enabled/blog" { target = "../sites-available/blog" }

symlink "/etc/nginx/sites-enabled/default" { state = "absent" }
`
