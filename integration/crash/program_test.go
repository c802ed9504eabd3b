package crash

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	// original is the version of the host before tend came, and of the program that manages none of it.
	original = 0
	versions = 3
	// batch is enough files for them to be synced as a whole.
	batch = 18

	linkTo       = "-> "
	folder       = "a folder"
	somePassword = "the password"
)

// ways are the ways of writing. Each has a folder on the host, and a command that it refreshes.
func ways() []string {
	return []string{"file", "batch", "tree", "edit", "link", "download", "archive"}
}

// picture has what is at each path: a file's content, linkTo and a target, or folder.
type picture map[string]string

func (p picture) paths() []string { return slices.Sorted(maps.Keys(p)) }

// content is longer than a page, so that a write can be cut short.
func content(version int) string { return strings.Repeat(fmt.Sprintf("version %d\n", version), 1000) }

// hostAt gives what the host must be like at a version. Some of the paths are there from the start, and some are not.
func hostAt(version int) picture {
	text := content(version)
	p := picture{
		"file/old": text, "file/validated": text, "tree/old": text, "download/old": text, "archive/old": text,
		"link/old":         fmt.Sprint(linkTo, version),
		"edit/line":        fmt.Sprintf("above\nv=%d\nbelow\n", version),
		"edit/setting.ini": fmt.Sprintf("[main]\nv = %d\nother = 1\n", version),
		"edit/block":       "above\n",
	}
	for _, way := range ways() {
		p[way] = folder
	}
	for i := range batch {
		if version != original || i%2 == 0 {
			p[fmt.Sprint("batch/", i)] = text
		}
	}
	if version == original {
		return p
	}
	maps.Copy(p, picture{
		"file/new": folder, "file/new/file": text, "file/password": somePassword, "link/new": fmt.Sprint(linkTo, version), "download/new": text,
		"edit/new":   fmt.Sprintf("v=%d\n", version),
		"edit/block": fmt.Sprintf("above\n# BEGIN tend: b\nv=%d\n# END tend: b\n", version),
	})
	for name, entry := range treeAt(version) {
		p["tree/"+name], p["archive/"+name] = entry, entry
	}
	p[fmt.Sprint("archive/only-", version)] = text
	return p
}

func treeAt(version int) picture {
	text := content(version)
	return picture{"old": text, "new": text, "sub": folder, "sub/a": text, "sub/b": text, "link": fmt.Sprint(linkTo, version)}
}

// sources gives the files that the programs of all versions copy.
func sources() (picture, error) {
	p := picture{}
	for version := 1; version <= versions; version++ {
		tree := treeAt(version)
		for name, entry := range tree {
			p[fmt.Sprintf("%d/%s", version, name)] = entry
		}
		tree[fmt.Sprint("only-", version)] = content(version)
		archive, err := pack(tree)
		if err != nil {
			return nil, err
		}
		p[fmt.Sprint(version, ".tar")] = archive
	}
	return p, nil
}

func pack(tree picture) (_ string, err error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, name := range tree.paths() {
		if target, isLink := strings.CutPrefix(tree[name], linkTo); isLink {
			err = errors.Join(err, w.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}))
		} else if tree[name] != folder {
			err = errors.Join(err, w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(tree[name]))}))
			_, writeErr := w.Write([]byte(tree[name]))
			err = errors.Join(err, writeErr)
		}
	}
	err = errors.Join(err, w.Close())
	return archive.String(), err
}

// Each refresh copies what its folder holds then, as a service reads its config when it restarts.
const refreshes = `
let out = %q
for way in ["%s"] {
  exec "${way}" { run = "cat ${out}/${way}/* ${out}/${way}/*/* >%s/${way} 2>/dev/null; true", refresh_only = true, env = {LC_ALL = "C"} }
}
`

const resources = `
file "${out}/file/old" { source = "VERSION/old", COMMON["file"] }
file "${out}/file/new/file" { source = "VERSION/old", backup = true, COMMON["file"] }
file "${out}/file/validated" { source = "VERSION/old", validate = ["test", "-s", "{}"], COMMON["file"] }
file "${out}/file/password" { content = secret.password("crash"), COMMON["file"] }
for i in range(BATCH) { file "${out}/batch/${i}" { source = "VERSION/old", COMMON["batch"] } }
dir "${out}/tree" { source = "VERSION", COMMON["tree"] }
line "old" { path = "${out}/edit/line", text = "v=VERSION", match = "^v=", COMMON["edit"] }
line "new" { path = "${out}/edit/new", text = "v=VERSION", match = "^v=", create = true, validate = ["test", "-f", "{}"], COMMON["edit"] }
block "b" { path = "${out}/edit/block", text = "v=VERSION", COMMON["edit"] }
setting "s" { path = "${out}/edit/setting.ini", section = "main", key = "v", value = "VERSION", COMMON["edit"] }
for name in ["old", "new"] {
  symlink "${out}/link/${name}" { target = "VERSION", COMMON["link"] }
  download "${out}/download/${name}" { url = "SERVER/VERSION", checksum = "DIGEST", proxy = "", COMMON["download"] }
}
archive "${out}/archive" { source = "VERSION.tar", COMMON["archive"] }
`

// program gives the text that takes the site's host to a version.
func (s *site) program(version int) string {
	text := fmt.Sprintf(refreshes, s.path(hostFolder), strings.Join(ways(), `", "`), s.path(seenFolder))
	if version == original {
		return text
	}
	common := "notify = @exec"
	if s.undoes {
		common = `on_remove = "undo", ` + common
	}
	return text + strings.NewReplacer(
		"VERSION", fmt.Sprint(version), "COMMON", common, "BATCH", fmt.Sprint(batch),
		"SERVER", s.server, "DIGEST", fmt.Sprintf("%x", sha256.Sum256([]byte(content(version)))),
	).Replace(resources)
}
