package workload

import (
	"fmt"
	"path"
	"strings"
)

// each spells the folders and the files, one by one. A file's format takes its path and its one line.
func (f Files) each(folder, file string) string {
	var text strings.Builder
	fmt.Fprintf(&text, folder, f.Root)
	for i := range f.Count {
		if i%PerFolder == 0 {
			fmt.Fprintf(&text, folder, path.Dir(f.Path(i)))
		}
		fmt.Fprintf(&text, file, f.Path(i), strings.TrimSuffix(f.Content(i), "\n"))
	}
	return text.String()
}

// CFEngine gives the work as a policy.
func (f Files) CFEngine() string {
	return "body common control { bundlesequence => { \"work\" }; }\nbody perms plain { mode => \"0644\"; rxdirs => \"false\"; }\nbundle agent work {\nfiles:\n" +
		f.each("  \"%s/.\" create => \"true\";\n", "  \"%s\" create => \"true\", content => \"%s$(const.n)\", perms => plain;\n") + "}\n"
}

// Puppet gives the work as a manifest.
func (f Files) Puppet() string {
	return f.each("file { '%s': ensure => directory }\n", "file { '%s': content => \"%s\\n\", mode => '0644' }\n")
}

// Ansible gives the work as a playbook.
func (f Files) Ansible() string {
	return "- hosts: all\n  gather_facts: false\n  tasks:\n" +
		f.each("  - file: {path: '%s', state: directory}\n", "  - copy: {dest: '%s', content: \"%s\\n\", mode: '0644'}\n")
}

// Mgmt gives the work in mgmt's language. Polling spares it an inotify instance for each file, of which a user may have only so many,
// and stated edges spare it the inferring of them.
func (f Files) Mgmt() string {
	var text strings.Builder
	entry := func(name, fields string) {
		if name != f.Root+"/" {
			fields += fmt.Sprintf("Depend => File[%q], ", path.Dir(path.Clean(name))+"/")
		}
		fmt.Fprintf(&text, "file %q { state => \"exists\", %sMeta:poll => 3600, }\n", name, fields)
	}
	entry(f.Root+"/", "")
	for i := range f.Count {
		if i%PerFolder == 0 {
			entry(path.Dir(f.Path(i))+"/", "")
		}
		entry(f.Path(i), fmt.Sprintf("content => %q, mode => \"0644\", ", f.Content(i)))
	}
	return text.String()
}
