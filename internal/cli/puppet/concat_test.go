package puppet

import "testing"

func withFragments(file params, fragments ...params) *site {
	file["tag"], file["path"] = "motd", "/etc/motd"
	s := newSite().top("Concat_file[motd]", file)
	for _, f := range fragments {
		name, _ := f["name"].(string)
		if f["tag"] == nil {
			f["target"] = "/etc/motd"
		}
		s.top("Concat_fragment["+name+"]", f)
	}
	return s
}

func TestFragmentsAreJoinedInConcatsOrder(t *testing.T) {
	for want, file := range map[string]params{
		`{ content = "cab" }`:                      {},
		`{ content = "abc" }`:                      {"order": "alpha", "format": "plain", "force": false, "replace": true, "show_diff": true},
		`{ content = """ c a b """ }`:              {"ensure_newline": true},
		`{ content = secret.mark("cab") }`:         {"show_diff": false},
		`{ state = "absent" }`:                     {"ensure": "absent"},
		`creates = "/etc/motd", stdin = "cab"`:     {"replace": false},
		`mode = "0600", audit = true, content = "`: {"mode": "0600", "noop": true},
	} {
		got := withFragments(file,
			params{"name": "second", "content": "b", "tag": "motd"},
			params{"name": "first", "content": "a", "order": "10"},
			params{"name": "ninth", "content": "c", "order": 9},
		).imported(t, false)
		if got.says(want); got.Untranslated != 0 {
			t.Errorf("%v: %+v", file, got.Notes)
		}
	}
}

func TestAFragmentMayBeAFileOrASecret(t *testing.T) {
	got := withFragments(params{},
		params{"name": "a", "source": "puppet:///modules/m/head"},
		params{"name": "b", "content": "key = "},
		params{"name": "c", "content": params{"__ptype": "Sensitive", "__pvalue": "hunter2"}},
	).imported(t, false)
	got.says(`str.join([`, `fs.read("/modules/m/files/head"), "key = ", secret.file("/etc/tend-secrets/concat-fragment-c.content")`)
	got.notes("Concat_file[motd]", "put it in /etc/tend-secrets/concat-fragment-c.content", false)
	got.neverSays("hunter2")
}

func TestNoFileIsWrittenWithAFragmentMissing(t *testing.T) {
	for why, odd := range map[string]params{
		"content is a Deferred value": {"content": params{"__ptype": "Deferred"}},
		"source has several values":   {"source": []string{"/a", "/b"}},
		"cannot compare":              {"content": "x", "order": "zz"},
	} {
		odd["name"] = "odd"
		got := withFragments(params{}, params{"name": "plain", "content": "a"}, odd).imported(t, false)
		got.notes("Concat_file[motd]", why, true)
		got.notes("Concat_fragment[plain]", "it is a part of Concat_file[motd]", true)
		got.neverSays(`file "/etc/motd"`)
	}
	newSite().top("Concat_fragment[a]", params{"target": "/a", "content": "a"}).imported(t, false).notes("Concat_fragment[a]", "its target is not in the catalog", true)
}
