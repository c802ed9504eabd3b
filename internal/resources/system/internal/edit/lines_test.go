package edit

import (
	"testing"
)

func TestLine(t *testing.T) {
	runExamples(t, "line", "x", "file", []example{
		{"appended", "a\n", fields{"text": "b"}, "a\nb\n"},
		{"to an empty file", "", fields{"text": "b"}, "b\n"},
		{"no final newline", "a", fields{"text": "b"}, "a\nb\n"},
		{"there with no final newline", "a\nb", fields{"text": "b"}, "a\nb"},
		{"last line replaced", "a\nb=1", fields{"text": "b=2", "match": "^b="}, "a\nb=2"},
		{"last line removed", "a\nb", fields{"text": "b", "state": "absent"}, "a\n"},
		{"CRLF", "a\r\nb=1\r\n", fields{"text": "c", "insert_after": "^a$"}, "a\r\nc\r\nb=1\r\n"},
		{"mixed ends", "a\r\nb=1\nc\r\n", fields{"text": "b=2", "match": "^b=1$"}, "a\r\nb=2\nc\r\n"},
		{"byte-order mark", "\ufeffa=1\n", fields{"text": "a=2", "match": "^a="}, "\ufeffa=2\n"},
		{"top, after the mark", "\ufeffa\n", fields{"text": "b", "insert_before": "^"}, "\ufeffb\na\n"},
		{"not UTF-8", "\xe9\xff\nk=\xe9\n", fields{"text": "k=1", "match": "^k="}, "\xe9\xff\nk=1\n"},
		{"text is not a pattern", "ab\n", fields{"text": "$1.*", "match": "(a)b"}, "$1.*\n"},
		{"text need not match", "new\n", fields{"text": "new", "match": "^old"}, "new\n"},
		{"rivals go", "k=1\nx\nk=2\nk=3\n", fields{"text": "k=2", "match": "^k="}, "x\nk=2\n"},
		{"first rival is replaced", "k=1\nx\nk=3\n", fields{"text": "k=2", "match": "^k="}, "k=2\nx\n"},
		{"copies stay", "a\na\n", fields{"text": "a"}, "a\na\n"},
		{"after the last anchor", "i 1\ni 2\nz\n", fields{"text": "n", "insert_after": "^i"}, "i 1\ni 2\nn\nz\n"},
		{"before the first anchor", "a\nM 1\nM 2\n", fields{"text": "n", "insert_before": "^M"}, "a\nn\nM 1\nM 2\n"},
		{"no anchor", "a\n", fields{"text": "n", "insert_before": "^M"}, "a\nn\n"},
		{"every copy removed", "a\nx\na\na\ny\n", fields{"match": "^a", "state": "absent"}, "x\ny\n"},
		{
			"not into a block", "# BEGIN tend: b\ni\n# END tend: b\nz\n",
			fields{"text": "n", "insert_after": "^i"}, "# BEGIN tend: b\ni\n# END tend: b\nn\nz\n",
		},
	})
}

func TestBlock(t *testing.T) {
	const begin, end = "# BEGIN tend: x\n", "# END tend: x\n"
	runExamples(t, "block", "x", "file", []example{
		{"added", "a", fields{"text": "1\n\n2\n"}, "a\n" + begin + "1\n\n2\n" + end},
		{"empty", "a\n", fields{"text": ""}, "a\n" + begin + end},
		{"replaced in place", begin + "0\n" + end + "z\n", fields{"text": "1"}, begin + "1\n" + end + "z\n"},
		{"removed", "a\n" + begin + "0\n" + end + "z\n", fields{"state": "absent"}, "a\nz\n"},
		{"second copy", begin + "1\n" + end + "m\n" + begin + "0\n" + end, fields{"text": "1"}, begin + "1\n" + end + "m\n"},
		{"a longer name is another block", "# BEGIN tend: xy\n# END tend: xy\n", fields{"state": "absent"}, "# BEGIN tend: xy\n# END tend: xy\n"},
		{
			"XML with CRLF", "<a>\r\n</a>\r\n", fields{"text": "<b/>\n", "comment": "<!--", "comment_end": "-->", "insert_before": "</a>"},
			"<a>\r\n<!-- BEGIN tend: x -->\r\n<b/>\r\n<!-- END tend: x -->\r\n</a>\r\n",
		},
	})
	for _, broken := range []string{begin + "mine\n", "mine\n" + end, begin + "mine\n" + begin + end} {
		b := newBench(t, "file", broken)
		_, err := b.declare("block", "x", fields{"text": "1"}).Converge()
		expectError(t, err, "mend the markers")
		b.expect(broken)
	}
}

func TestHostsEntry(t *testing.T) {
	const local = "127.0.0.1\tlocalhost\n"
	runExamples(t, "hosts_entry", "db", "hosts", []example{
		{"added", local, fields{"ip": "192.0.2.1", "aliases": []string{"sql"}}, local + "192.0.2.1\tdb sql\n"},
		{"moved, with its aliases and comment", "192.0.2.9   DB old # x\n", fields{"ip": "192.0.2.1"}, "192.0.2.1   db old # x\n"},
		{"aliases in any order", "192.0.2.1 db b a\n", fields{"ip": "192.0.2.1", "aliases": []string{"a", "b"}}, "192.0.2.1 db b a\n"},
		{"aliases cleared", "192.0.2.1 db b\n", fields{"ip": "192.0.2.1", "aliases": []string{}}, "192.0.2.1 db\n"},
		{"the other family stays", "::1 db\n", fields{"ip": "192.0.2.1"}, "::1 db\n192.0.2.1\tdb\n"},
		{"another spelling", "2001:DB8:0::1 db\n", fields{"ip": "2001:db8::1"}, "2001:DB8:0::1 db\n"},
		{"an alias that would win", "127.0.0.1 localhost db\n", fields{"ip": "192.0.2.1"}, "127.0.0.1 localhost\n192.0.2.1\tdb\n"},
		{"a comment is no entry", "#192.0.2.1 db\n", fields{"ip": "192.0.2.1"}, "#192.0.2.1 db\n192.0.2.1\tdb\n"},
		{"removed everywhere", "192.0.2.1 db\n" + local + "::1 ip6 db\n", fields{"state": "absent"}, local + "::1 ip6\n"},
		{"removed at one address", "192.0.2.1 db\n::1 db\n", fields{"state": "absent", "ip": "::1"}, "192.0.2.1 db\n"},
	})
}
