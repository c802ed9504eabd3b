package puppet

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"tend/internal/host/command"
)

func (d *draft) allowFileDefaults() {
	d.str("path")
	d.allow("provider", "posix")
	d.allow("links", "manage")
	d.allow("replace", "true", "yes")
	d.allow("backup", "false")
	d.allow("show_diff", "true", "yes")
	d.allow("source_permissions", "ignore")
}

func (d *draft) omitFileOptions() {
	d.omit("backup", "force", "show_diff", "checksum", "checksum_value", "max_files",
		"selinux_ignore_defaults", "seluser", "selrole", "seltype", "selrange")
}

func (d *draft) file() {
	d.allowFileDefaults()
	at, ensure := d.name(), d.str("ensure")
	switch recursive := d.recurse() != ""; {
	case ensure == "absent" || ensure == "false":
		d.absentFile(at)
	case ensure == "directory", (ensure == "" || ensure == "present") && recursive && d.has("source"):
		d.directory(at)
	case ensure == "link", d.has("target") && (ensure == "" || ensure == "present"):
		d.symlink(at, d.str("target"))
	case ensure == "file", ensure == "present", ensure == "" && d.hasAny("content", "source"):
		d.regularFile(at, ensure)
	case ensure == "":
		d.reject("with no ensure Puppet leaves a missing path alone, and tend would create it")
		d.ignore("owner", "group", "mode")
	default:
		d.symlink(at, ensure)
	}
	d.omitFileOptions()
}

// recurse is "true", "remote" or empty.
func (d *draft) recurse() string {
	switch value := d.str("recurse"); value {
	case "true", "inf":
		return "true"
	case "remote":
		return value
	case "", "false":
	default:
		d.unsupported("recurse")
	}
	return ""
}

func (d *draft) absentFile(at string) {
	d.ignore("content", "source", "target", "owner", "group", "mode", "purge", "replace", "validate_cmd")
	switch force := d.flag("force"); {
	case !force:
		d.removeFile(at)
	case d.recurse() != "" || d.flag("purge"):
		d.declare("dir", at)
		d.set("state", text("absent"))
		d.set("recurse", boolean(true))
	default:
		// No kind removes both a file and a full directory.
		if !path.IsAbs(at) || at == "/" {
			d.reject("this path cannot be removed")
		}
		d.label("exec", "remove "+at)
		d.set("run", texts("rm", "-rf", "--one-file-system", at))
		d.set("only_if", text(fmt.Sprintf("test -e %[1]s || test -L %[1]s", command.Quote(at))))
	}
}

func (d *draft) removeFile(at string) {
	d.declare("file", at)
	d.set("state", text("absent"))
	d.backup()
	d.caveat("an absent file also removes an empty directory at its path, which Puppet leaves")
}

func (d *draft) backup() {
	if d.has("backup") && d.str("backup") != "false" {
		d.set("backup", boolean(true))
	}
}

func (d *draft) ownership() {
	d.copyAccount("owner", "owner")
	d.copyAccount("group", "group")
}

// mode gives the mode in tend's spelling. As in Puppet, a directory that can be read can be searched.
func (d *draft) mode(isDirectory bool) string {
	mode := d.str("mode")
	if _, isText := d.Parameters["mode"].(string); d.has("mode") && !isText {
		d.reject("mode is not a string")
	}
	bits, err := strconv.ParseUint(mode, 8, 12)
	if err != nil {
		return mode
	}
	if isDirectory {
		bits |= bits & 0o444 >> 2
	}
	return fmt.Sprintf("%04o", bits)
}

func (d *draft) setMode(isDirectory bool) {
	if d.has("mode") {
		d.set("mode", text(d.mode(isDirectory)))
	}
}

func (d *draft) symlink(at, target string) {
	d.ignore("mode", "purge")
	d.declare("symlink", at)
	d.set("target", text(target))
	d.ownership()
}

func (d *draft) regularFile(at, ensure string) {
	d.ignore("purge", "recurselimit", "ignore", "sourceselect")
	if d.has("replace") && !d.flag("replace") && (d.hasContent() || d.has("source")) {
		d.seededFile(at)
		return
	}
	if ensure == "present" && d.hasAny("content", "source") {
		d.caveat("a file with ensure => present and content replaces a link at its path, which Puppet leaves")
	}
	if source := d.plain("source"); strings.HasPrefix(source, "http://") || strings.HasPrefix(source, "https://") {
		d.download(at)
		return
	}
	d.declare("file", at)
	d.ownership()
	d.setMode(false)
	d.backup()
	if d.has("validate_cmd") {
		d.set("validate", text(strings.ReplaceAll(d.str("validate_cmd"), cmp.Or(d.str("validate_replacement"), "%"), "{}")))
	}
	if d.has("source") {
		d.setSource()
	}
	if d.hasContent() {
		d.set("content", d.fileContent())
	}
	if ensure == "present" && !d.hasAny("content", "source") {
		d.fields, d.onlyPresent = d.without("validate", "backup"), true
		d.note("ensure => present also accepts a link or a directory; tend leaves one alone, and fails")
	}
}

func (d *draft) hasContent() bool { return d.assembled != nil || d.has("content") }

func (d *draft) fileContent() expr {
	content := d.content("content")
	if d.assembled != nil {
		content = *d.assembled
	}
	digest, _, closed := strings.Cut(content.text, "}")
	if closed && slices.Contains([]string{"{md5", "{sha1", "{sha224", "{sha256", "{sha384", "{sha512"}, digest) && !strings.ContainsAny(content.text, " \n") {
		d.reject("content is a checksum, which Puppet looks up in a filebucket")
	}
	if d.has("show_diff") && !d.flag("show_diff") && !d.isSensitive("content") {
		return call("secret.mark", content)
	}
	return content
}

// seededFile is for replace => false. No kind writes content only once.
func (d *draft) seededFile(at string) {
	run := []string{"install", "-m", cmp.Or(d.mode(false), "0644")}
	for _, option := range [][2]string{{"owner", "-o"}, {"group", "-g"}} {
		if d.has(option[0]) {
			run = append(run, option[1], d.str(option[0]))
		}
	}
	from := "/dev/stdin"
	if d.has("source") {
		if from = d.source(); !path.IsAbs(from) {
			d.reject("replace => false has no equivalent with a source beside the program")
		}
	}
	d.label("exec", "create "+at)
	d.set("run", texts(append(run, from, at)...))
	d.set("creates", text(at))
	if d.hasContent() {
		d.set("stdin", d.fileContent())
	}
	if d.hasAny("owner", "group", "mode") {
		d.note("with replace => false, the owner, group and mode are set only when the file is created")
	}
}

func (d *draft) download(at string) {
	d.declare("download", at)
	d.copyText("source", "url")
	if d.has("checksum_value") {
		d.allow("checksum", "sha256", "sha512")
		d.copyText("checksum_value", "checksum")
	} else {
		d.note("source has no checksum_value, so it is fetched once, and not again when it changes on the server")
	}
	d.ownership()
	d.setMode(false)
}

func (d *draft) setSource() {
	source := text(d.source())
	if !path.IsAbs(source.text) {
		// The checker would look for it beside the trial.
		source.standIn = "/beside the program/" + source.text
	}
	d.set("source", source)
}

// source gives a local path.
func (d *draft) source() string {
	source := d.str("source")
	if path.IsAbs(source) {
		return source
	}
	if address, err := url.Parse(source); err == nil && address.RawQuery == "" && address.Fragment == "" {
		inModule, isModule := strings.CutPrefix(path.Clean(address.Path), "/modules/")
		module, file, _ := strings.Cut(inModule, "/")
		switch {
		case address.Scheme == "file" && address.Host == "":
			return address.Path
		case address.Scheme == "puppet" && isModule:
			local := path.Join(d.model.modules, module, "files", file)
			d.note("source is a module's, and must be at %s", local)
			return local
		}
	}
	d.unsupported("source")
	return ""
}
