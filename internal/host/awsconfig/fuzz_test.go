package awsconfig

import (
	"os"
	"path/filepath"
	"testing"
)

func FuzzCredentialsFile(f *testing.F) {
	f.Add("[default]\naws_access_key_id = other\naws_secret_access_key=other\n")
	f.Add("[ ours ] # old\r\nAWS_ACCESS_KEY_ID\n=\n[\n")
	path := filepath.Join(f.TempDir(), "credentials")
	f.Fuzz(func(t *testing.T, before string) {
		if err := os.WriteFile(path, []byte(before+"\n[ours]\naws_access_key_id = id\naws_secret_access_key = a=b\n[theirs]\naws_access_key_id = x"), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := credentialsFile{path, "ours"}.Retrieve(t.Context())
		if err != nil || got.AccessKeyID != "id" || got.SecretAccessKey != "a=b" {
			t.Fatalf("got %+v: %v", got, err)
		}
	})
}
