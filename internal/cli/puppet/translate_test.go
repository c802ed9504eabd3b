package puppet

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

const publicKey = "AAAAC3NzaC1lZDI1NTE5AAAAIJqnf+e4uF5OVJLq2RYLl6ZaSZzwARVMfmFFiwIbyqo2"

func TestTranslations(t *testing.T) {
	for _, c := range []struct {
		reference  string
		parameters params
		want       string
	}{
		{"File[/a]", params{"content": "x", "mode": "644", "owner": 0, "group": "adm"}, `file "/a" { owner = 0, group = "adm", mode = "0644", content = "x" }`},
		{"File[/a/]", params{"ensure": "directory", "mode": "2640", "purge": true}, `dir "/a" { mode = "2750" }`},
		{"File[/a]", params{"ensure": "directory", "recurse": true, "purge": true, "force": true, "source": "file:///b"}, `dir "/a" { source = "/b", purge = true }`},
		{"File[/a]", params{"ensure": "/b", "mode": "0644"}, `symlink "/a" { target = "/b" }`},
		{"File[/a]", params{"ensure": "absent", "recurse": true, "purge": true}, `file "/a" { state = "absent" }`},
		{"File[/a]", params{"ensure": "absent", "recurse": true, "force": true}, `dir "/a" { state = "absent", recurse = true }`},
		{"File[/a]", params{"source": "puppet:///modules/m/x/y"}, `file "/a" { source = "/modules/m/files/x/y" }`},
		{"File[/a]", params{"source": "https://example.com/a"}, `download "/a" { url = "https://example.com/a" }`},
		{"File[/a]", params{"content": "x", "validate_cmd": "visudo -cf %", "noop": true}, `{ validate = "visudo -cf {}", audit = true, content = "x" }`},
		{"File[/a]", params{"content": "x", "show_diff": false}, `content = secret.mark("x")`},
		{"File[/a]", params{"content": "a\n\n b\n"}, "content = \"\"\"\n a\n b\n \"\"\""},
		{"File[/a]", params{"ensure": "present", "owner": 7, "noop": true}, `present_file "/a" { owner = 7, audit = true }`},
		{"Package[web]", params{"name": "nginx", "ensure": "1.2-3", "mark": "hold"}, `pkg "nginx" { version = "1.2-3", held = true }`},
		{"Package[a]", params{"ensure": "latest", "install_options": []string{"--no-install-recommends"}}, `pkg "a" { state = "latest", recommends = false }`},
		{"Service[a]", params{"ensure": true, "enable": "false", "restart": "/bin/systemctl reload a"}, `{ state = "running", enabled = false, on_refresh = "reload" }`},
		{"Service[a]", params{"ensure": "stopped", "enable": "mask"}, `{ state = "stopped", masked = true }`},
		{"Exec[/bin/x]", params{"timeout": 0, "tries": 3}, `exec "/bin/x" { run = "/bin/x", always = true, retry = 2, timeout = 365d }`},
		{"Exec[/bin/x]", params{"creates": []string{"/a", "/b c"}, "unless": "y"}, `creates = "/a", unless = "(y) || test -e '/b c'" }`},
		{"Exec[x]", params{"path": []string{"/a:/b", "/c"}, "environment": "A=b=c"}, `env = {"A": "b=c", "PATH": "/a:/b:/c"}`},
		{"User[a]", params{"groups": "adm", "membership": "inclusive", "password": "!!"}, `{ groups = ["adm"], exclusive = true, create_home = false, password = "*", locked = true }`},
		{"User[a]", params{"ensure": "absent", "managehome": true}, `{ state = "absent", remove_home = true }`},
		{"Group[a]", params{"gid": "70", "members": []string{"b"}, "auth_membership": true}, `{ gid = 70, members = ["b"], exclusive = true }`},
		{"Host[db]", params{"ip": "192.0.2.1", "host_aliases": "d"}, `hosts_entry "db" { ip = "192.0.2.1", aliases = ["d"] }`},
		{"Cron[a]", params{"command": `date +\%F`, "hour": []int{2, 4}, "weekday": "Monday", "environment": `MAILTO=""`}, `{ schedule = "* 2,4 * * mon", run = "date +%F", env = {"MAILTO": ""} }`},
		{"Cron[a]", params{"command": "x", "special": "daily", "user": "b"}, `{ schedule = "@daily", run = "x", user = "b" }`},
		{"Mount[/a]", params{"ensure": "mounted", "device": "tmpfs", "fstype": "tmpfs", "pass": "0"}, `mount "/a" { device = "tmpfs", fstype = "tmpfs", pass = 0 }`},
		{"Ssh_authorized_key[a@b]", params{"user": "a", "type": "ed25519", "key": publicKey, "options": "restrict"}, `key = "ssh-ed25519 ` + publicKey + ` a@b", options = ["restrict"]`},
		{"File_line[a]", params{"path": "/a", "line": "b=1", "match": `^b\s*=`}, `line "a" { path = "/a", text = "b=1", match = '^b\s*=' }`},
		{"File_line[a]", params{"path": "/a", "line": "b", "match": ".", "ensure": "absent"}, `line "a" { path = "/a", state = "absent", text = "b" }`},
		{"Ini_setting[a]", params{"path": "/a", "section": "s", "setting": "k", "value": 1}, `section = "s", key = "k", value = "1"`},
		{"Yumrepo[a]", params{"baseurl": "https://example.com", "gpgcheck": "1", "enabled": 0, "priority": 5}, `url = ["https://example.com"], enabled = false, options = {"priority": "5"} }`},
		{"Notify[a]", params{"message": "-n"}, `run = ["printf", '%s\n', "-n"], always = true`},
	} {
		got := newSite().top(c.reference, c.parameters).imported(t, false)
		if got.says(c.want); got.Translated != 1 || got.Untranslated != 0 {
			t.Errorf("%s: %+v", c.reference, got.Notes)
		}
	}
}

func TestWhatCannotBeTranslatedInFullIsLeftOutAndNamed(t *testing.T) {
	deferred := params{"__ptype": "Deferred", "name": "lookup", "arguments": []string{"hunter2"}}
	for _, c := range []struct {
		reference  string
		parameters params
		why        string
	}{
		{"Augeas[a]", params{"password": "hunter2"}, "no kind for this type"},
		{"Exec[/bin/x]", params{"unless": deferred}, "unless is a Deferred value"},
		{"Exec[/bin/x]", params{"onlyif": []any{"a", deferred}}, "onlyif is a Deferred value"},
		{"Exec[/bin/x]", params{"user": params{"__ptype": "Sensitive", "__pvalue": "hunter2"}}, "user is Sensitive"},
		{"Exec[/bin/x]", params{"environment": []any{params{"__ptype": "Sensitive", "__pvalue": "A=hunter2"}}}, "environment is Sensitive"},
		{"Exec[/bin/x]", params{"user": "a", "group": "b"}, `group => "b"`},
		{"Exec[/bin/x]", params{"schedule": "nightly"}, `schedule => "nightly"`},
		{"Exec[/bin/x]", params{"provider": "powershell"}, "provider"},
		{"Exec[/bin/x]", params{"refreshonly": "perhaps"}, "refreshonly"},
		{"File[/a]", params{"content": "Deferred({'name' => 'hunter2'})"}, "content is a Deferred value"},
		{"File[/a]", params{"content": params{"__ptype": "Timestamp", "__pvalue": "x"}}, "content is a Timestamp value"},
		{"File[/a]", params{"content": params{"__ptype": "Sensitive", "__pvalue": deferred}}, "content is a Deferred value"},
		{"File[/a]", params{"content": "{md5}d41d8cd98f00b204e9800998ecf8427e"}, "filebucket"},
		{"File[/a]", params{"ensure": "file", "source": "puppet:///private/a"}, "source =>"},
		{"File[/a]", params{"ensure": "file", "source": []string{"/b", "/c"}}, "source has several values"},
		{"File[/a]", params{"ensure": "directory", "recurse": true, "purge": true, "ignore": "*.keep"}, "ignore =>"},
		{"File[/a]", params{"mode": "0600"}, "tend would create it"},
		{"File[/a]", params{"ensure": "file", "mode": "rubbish"}, "tend would not accept it"},
		{"File[C:/a]", params{"ensure": "file"}, "tend would not accept it"},
		{"Package[rake]", params{"provider": "gem"}, `provider => "gem"`},
		{"Service[a]", params{"ensure": "running", "restart": "check && systemctl restart a"}, "restart =>"},
		{"Mount[/a]", params{"ensure": "present", "device": "x"}, "/etc/fstab"},
		{"Cron[a]", params{"command": "mail a%text"}, "no backslash"},
		{"File_line[a]", params{"path": "/a", "line": "b", "match": "(?<!x)b"}, "tend would not accept it"},
	} {
		got := newSite().top(c.reference, c.parameters).imported(t, false)
		got.notes(c.reference, c.why, true)
		got.neverSays("hunter2")
		if declared := len(got.checked.Graph().Nodes()); declared != 0 || got.Untranslated != 1 {
			t.Errorf("%s should declare nothing:\n%s", c.reference, got.Source)
		}
	}
}

func TestModulesMayLieBesideTheProgram(t *testing.T) {
	input := newSite().top("File[/a]", params{"source": "puppet:///modules/m/x"}).json(t)
	got, err := Import(t.Context(), input, Options{Kinds: testKinds(t), Modules: "vendor"})
	if err != nil || !strings.Contains(got.Source, `source = "vendor/m/files/x"`) {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestARepeatedEnvironmentIsNamed(t *testing.T) {
	s := newSite()
	for _, title := range []string{"a", "b", "c"} {
		s.top("Exec["+title+"]", params{"path": "/bin"})
	}
	s.imported(t, false).says(`let common_env = {"PATH": "/bin"}`, `run = "c", always = true, env = common_env`)
}

func TestAHarmlessParameterIsNamedAndTheRestTranslated(t *testing.T) {
	got := newSite().top("Exec[/bin/x]", params{"logoutput": true}).imported(t, false)
	got.notes("Exec[/bin/x]", "logoutput => true is left out", false)
	got.says(`exec "/bin/x"`)
}

func TestSensitiveValuesAreReadFromFiles(t *testing.T) {
	got := newSite().
		top("File[/a]", params{"content": "hunter2"}, "content").
		top("File[/A]", params{"content": params{"__ptype": "Sensitive", "__pvalue": "hunter2"}}).
		top("Exec[x]", params{"command": "login hunter2", "unless": "try hunter2"}, "command", "unless").
		top("User[u]", params{"password": "$6$hunter2"}).
		top("Vault[v]", params{"value": "hunter2", "nested": params{"k": params{"__ptype": "Sensitive", "__pvalue": "hunter2"}}}, "value").
		imported(t, false)
	got.neverSays("hunter2")
	got.says(`secret.file("/etc/tend-secrets/file-a.content")`, `secret.file("/etc/tend-secrets/file-a.content-2")`,
		`unless = str.chomp(secret.file("/etc/tend-secrets/exec-x.unless"))`, "value => (sensitive)")
	got.notes("User[u]", "put it in /etc/tend-secrets/user-u.password", false)
}

func TestAPurgeSparesWhatWasNotTranslated(t *testing.T) {
	purge := params{"ensure": "directory", "recurse": true, "purge": true, "force": true}
	got := newSite().top("File[/a]", purge).top("Archive[x]", params{"path": "/a/b/c"}).
		top("File[/b]", purge).top("File[/b/seed]", params{"content": "x", "replace": false}).
		top("File[/c]", purge).top("File[/c/bad]", params{"content": "x", "mode": "rubbish"}).
		top("File[/d]", purge).top("File[/d/good]", params{"content": "x"}).
		imported(t, false)
	got.says(`dir "/a" {}`, `dir "/b" {}`, `dir "/c" {}`, `dir "/d" { purge = true }`)
	got.notes("File[/a]", "purge is left out, as it would reach Archive[x]", false)
}

func TestOfTwoInConflictTheLaterIsLeftOut(t *testing.T) {
	got := newSite().top("File[/a]", params{"content": "x"}).top("File_line[l]", params{"path": "/a", "line": "y"}).imported(t, false)
	got.says(`file "/a"`)
	got.notes("File_line[l]", "tend would not accept it", true)
}

func TestNoopReachesWhatAContainerHolds(t *testing.T) {
	newSite().add("Stage[main]", "Class[A]", params{"noop": true}).add("Class[A]", "D::T[x]", nil).
		add("D::T[x]", "Package[a]", nil).add("D::T[x]", "Package[b]", params{"noop": false}).
		imported(t, false).says(`pkg "a" { audit = true }`, `pkg "b" {}`)
}

func TestTextStaysText(t *testing.T) {
	pieces := []string{"\n", "\n", "\r\n", "\r", " ", "\t", `"`, `"""`, "'", "'''", `\`, "$", "${", "{", "}", "#", "]", "é", "世", "😀",
		"\x00", "\x1b[2J", "\u2028", "\u202e", "\ufeff", "\u00a0", "name", "a longer run of plain words"}
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() string {
		var out strings.Builder
		for range 1 + random.IntN(12) {
			out.WriteString(pieces[random.IntN(len(pieces))])
		}
		return out.String()
	}
	s, want := newSite(), map[string]string{"/binary": "\xff\x00\n"}
	s.top("File[/binary]", params{"content": params{"__ptype": "Binary", "__pvalue": base64.StdEncoding.EncodeToString([]byte(want["/binary"]))}})
	for i := range 400 {
		title, at := fmt.Sprint(draw(), i), fmt.Sprint("/f", i)
		if want[at] = draw(); i%2 == 0 {
			want[at] += "\n"
		}
		s.top("My::Type["+title+"]", nil).add("My::Type["+title+"]", "File["+title+"]", params{"path": at, "content": want[at]})
		s.top("Odd["+title+"]", params{draw(): draw(), "require": "File[" + title + "]"})
	}
	// Here the text is made from the instance's name.
	for i := range 100 {
		head, tail := draw(), draw()
		for _, title := range []string{"{one", "two$"} {
			instance, at := fmt.Sprintf("Same%d::Type[%s]", i, title), fmt.Sprint("/", i, title)
			want[at] = head + title + tail
			s.top(instance, nil).add(instance, "File["+at+"]", params{"content": want[at]})
		}
	}
	got := s.imported(t, false)
	for at, content := range want {
		spec, _ := got.checked.Standing(id("file", at))
		if spec == nil {
			t.Fatalf("%s is not declared", at)
		}
		if value, _ := spec.Fields.Field("content"); value.Str() != content {
			t.Errorf("%q became %q", content, value.Str())
		}
	}
	if at := strings.IndexFunc(fmt.Sprint(got.Source, got.Notes), isHidden); at >= 0 {
		t.Errorf("a hidden character is printed, at %d", at)
	}
}

func TestAnyClassNameMakesAComponent(t *testing.T) {
	s := newSite()
	for _, name := range []string{"File", "If", "Import", "Type", "Test", "Export", "Anchor", "Str", "Secret", "A::B", "A_b", "7", "É"} {
		s.add("Stage[main]", "Class["+name+"]", params{"before": "Anchor[end]"}).add("Class["+name+"]", "File[/"+name+"]", params{"content": "x"}, "content")
	}
	s.top("Anchor[end]", nil).imported(t, false).says("component puppet_file()", "component a_b()", "component a_b_2()")
}

func TestInstancesOfADefinedTypeShareAComponent(t *testing.T) {
	s := newSite().top("Service[web]", params{"ensure": "running"})
	for port, name := range []string{"blog", "shop"} {
		instance := "Web::Site[" + name + "]"
		s.top(instance, nil).add(instance, "File[/etc/"+name+".conf]", params{"content": fmt.Sprint(port), "mode": "0600", "notify": "Service[web]"})
		s.Resources[len(s.Resources)-1].File, s.Resources[len(s.Resources)-1].Line = "/code/modules/web/manifests/site.pp", 3
	}
	s.imported(t, false).says(`web_site "blog" { content = "0" }`, `web_site "shop" { content = "1" }`, `component web_site(content: str) {
		# modules/web/manifests/site.pp:3
		file "/etc/${name}.conf" { mode = "0600", notify = @service["web"], content = content }
	}`)
}

func TestWhereTendDoesMoreIsSaidOnceInTheProgramAndForEachResource(t *testing.T) {
	for words, c := range map[string]struct {
		puppetType string
		parameters params
	}{
		"replaces a link":            {"File", params{"ensure": "present", "content": "x"}},
		"removes an empty directory": {"File", params{"ensure": "absent"}},
		"if its program is missing":  {"Exec", params{"unless": "app status | grep up"}},
	} {
		got := newSite().top(c.puppetType+"[/a]", c.parameters).top(c.puppetType+"[/b]", c.parameters).imported(t, false)
		got.notes(c.puppetType+"[/a]", words, false)
		got.notes(c.puppetType+"[/b]", words, false)
		if strings.Count(got.Source, words) != 1 {
			t.Errorf("%q should be there once:\n%s", words, got.Source)
		}
	}
}

func TestAnUnlessNeedsItsProgramAsInPuppet(t *testing.T) {
	for want, parameters := range map[string]params{
		`unless = ["app", "check", "--level=2"]`: {"unless": "app check --level=2"},
		`unless = "test -f /a"`:                  {"unless": "test -f /a", "logoutput": "on_failure"},
		`unless = "app check"`:                   {"unless": "app check", "provider": "shell"},
	} {
		got := newSite().top("Exec[/bin/x]", parameters).imported(t, false)
		if got.says(want); len(got.Notes) > 0 {
			t.Errorf("%v: %+v", parameters, got.Notes)
		}
	}
}
