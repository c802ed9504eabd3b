package login

import (
	"os"
	"strings"
	"testing"

	"tend/internal/model/report"
)

func TestALoginThatOthersCouldTouchIsRefused(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	path, _ := loginPath()
	if err := (&Login{Version: report.Version, Addresses: []string{"192.0.2.1:7400"}, Token: "t"}).Save(); err != nil {
		t.Fatal(err)
	}
	if l, err := Read(); l == nil {
		t.Fatalf("it is not read as it was saved: %v", err)
	}
	if err := os.Chmod(path, 0o660); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(); err == nil || !strings.Contains(err.Error(), "not private") {
		t.Errorf("got %v", err)
	}
}
