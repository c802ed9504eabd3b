package state

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"tend/resource"
)

func FuzzRowSettles(f *testing.F) {
	f.Add([]byte(`0000002a {"refresh":true,"paths":["/a"],"undo":{"prior":{"version":1},"armed":true},"journals":[{"run":2,"prior":null}]}`))
	f.Add([]byte(`{}`))
	id := resource.ID{Kind: "file", Name: "/a"}
	rewritten := func(row []byte) ([]byte, error) {
		_, data := splitRow(row)
		record, _, err := decode(data)
		if err != nil {
			return nil, err
		}
		return new(database).encode(id, record)
	}
	f.Fuzz(func(t *testing.T, row []byte) {
		once, err := rewritten(row)
		if err != nil || once == nil {
			return
		}
		claimed, data := splitRow(once)
		if twice, err := rewritten(once); err != nil || claimed != checksum(key(id), data) || !bytes.Equal(once, twice) {
			t.Fatalf("%s comes back as %s: %v", once, twice, err)
		}
	})
}

func FuzzANewerVersionIsSeenWhateverFollows(f *testing.F) {
	f.Add("sum", uint16(0), `, "records": [{"version": 1}]}`)
	f.Add("version", uint16(997), "}\n{\x00")
	path := filepath.Join(f.TempDir(), "file.json")
	f.Fuzz(func(t *testing.T, first string, above uint16, rest string) {
		head, _ := json.Marshal(struct {
			First   string `json:"first"`
			Version int    `json:"version"`
		}{first, Format + 1 + int(above)})
		if len(head) >= mostHeadBytes {
			return
		}
		text := string(head[:len(head)-1]) + " " + rest
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if checkVersion(path) == nil {
			t.Fatalf("%q passes", text)
		}
	})
}
