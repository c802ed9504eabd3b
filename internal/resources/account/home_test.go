package account

import (
	"os"
	"testing"
)

func TestAHomeIsNotMovedWhereOthersCouldSwapIt(t *testing.T) {
	s := newSite(t)
	s.must(os.Mkdir(s.path("open"), 0o700), os.Chmod(s.path("open"), 0o777))
	_, err := s.declare("user", "ops", fields{"home": s.path("open/ops"), "move_home": true}).Check()
	expectError(t, err, "any user can change or replace "+s.path("open"))
}
