package schema

// ForeignKind gives the kind that other tools know by this name, or "".
func ForeignKind(name string) string {
	switch name {
	case "package", "apt", "dnf", "yum":
		return "pkg"
	case "directory":
		return "dir"
	case "link":
		return "symlink"
	case "command", "shell":
		return "exec"
	case "svc", "systemd":
		return "service"
	case "copy":
		return "file"
	case "lineinfile", "file_line":
		return "line"
	case "blockinfile":
		return "block"
	case "ini_file", "ini_setting":
		return "setting"
	case "authorized_key", "ssh_authorized_key":
		return "ssh_key"
	case "get_url", "remote_file":
		return "download"
	case "unarchive":
		return "archive"
	case "apt_repository", "yumrepo":
		return "repo"
	}
	return ""
}
