package cluster

import (
	"errors"
	"os"
	"strings"
	"testing"
)

func TestAMisspeltEnvironmentIsRefusedOrDoubted(t *testing.T) {
	t.Parallel()
	voter := newLab(t).found("voter")
	voter.write("site/main.tend", "# empty\n")
	for line, status := range map[string]int{
		"deploy " + voter.path("site") + " --plan-only": 1, "rollback": 1, "pause": 1, "status --fleet": 2,
		"inventory": 0, "deploys list": 0, "deploys nodes": 0, "cluster token": 0, "api token create ci --role viewer": 0,
	} {
		command := voter.command(t.Context(), strings.Fields(line+" --env prodution")...)
		output, _ := command.CombinedOutput()
		if got := command.ProcessState.ExitCode(); got != status || !strings.Contains(string(output), `did you mean "production"`) {
			t.Errorf("tend %s: status %d, want %d with a hint:\n%s", line, got, status, output)
		}
	}
}

func TestATokenThatIsSentToAFileIsPrivate(t *testing.T) {
	t.Parallel()
	voter := newLab(t).found("voter")
	for _, line := range []string{"cluster token", "api token create ci --role viewer"} {
		for earlier, want := range map[string]os.FileMode{"": 0o600, "a log\n": 0o644} {
			voter.write("output", earlier)
			file, err := os.OpenFile(voter.path("output"), os.O_WRONLY|os.O_APPEND, 0)
			voter.check(err)
			voter.check(file.Chmod(0o644))
			command := voter.command(t.Context(), strings.Fields(line)...)
			command.Stdout = file
			voter.check(command.Run())
			info, err := file.Stat()
			voter.check(errors.Join(err, file.Close()))
			if info.Mode() != want {
				t.Errorf("tend %s after %q: the mode is %v, want %v", line, earlier, info.Mode(), want)
			}
		}
	}
}
