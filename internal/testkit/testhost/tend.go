package testhost

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"tend/internal/model/report"
)

// ProgramPath is where Apply, Plan and Daemon keep their program. What it refers to goes beside it.
const ProgramPath = "/etc/tend/main.tend"

// tendBinary is kept open, so that no file is left to remove when the tests end.
var tendBinary = sync.OnceValues(func() (*os.File, error) {
	if path := os.Getenv("TEND_TEST_BINARY"); path != "" {
		return os.Open(path)
	}
	dir, err := os.MkdirTemp("", "tend-build-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "tend")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", path, "tend")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("build tend: %w\n%s", err, output)
	}
	return os.Open(path)
})

// Apply runs tend apply on a program. Resources may fail, but the test ends if the program is rejected.
func (h *Host) Apply(program string) report.Report {
	h.t.Helper()
	h.writeProgram(program)
	return h.Tend("apply", ProgramPath)
}

// Plan is like Apply, with tend plan.
func (h *Host) Plan(program string) report.Report {
	h.t.Helper()
	h.writeProgram(program)
	return h.Tend("plan", ProgramPath)
}

// Tend runs a command that reports, with --json. The test ends if its program is rejected.
func (h *Host) Tend(args ...string) report.Report {
	h.t.Helper()
	r, err := h.report(args...)
	if err != nil {
		h.t.Fatal(err)
	}
	if len(r.Diagnostics) > 0 {
		h.t.Fatalf("tend %q rejected the program: %+v", args, r.Diagnostics)
	}
	return r
}

func (h *Host) report(args ...string) (r report.Report, err error) {
	h.t.Helper()
	stdout, stderr := &transcript{}, &transcript{}
	code := h.execute(streams{out: stdout, err: stderr}, append(append([]string{"tend"}, args...), "--json")...)
	if err := json.Unmarshal([]byte(stdout.String()), &r); err != nil {
		return r, fmt.Errorf("tend %q gave exit code %d and no report (%w):\n%s%s", args, code, err, stdout, stderr)
	}
	return r, nil
}

func (h *Host) writeProgram(program string) {
	h.t.Helper()
	const staged = "/etc/tend.staged"
	h.WriteFile(staged, program)
	h.Run("mkdir -p " + filepath.Dir(ProgramPath) + " && mv " + staged + " " + ProgramPath)
}
