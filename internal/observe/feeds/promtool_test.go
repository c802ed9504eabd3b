//go:build system

package feeds

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const examples = "../../../examples/monitoring"

func TestPromtoolAcceptsTheMetricsAndTheAlerts(t *testing.T) {
	n := withEveryMetric(t)
	metrics := n.get("/metrics", http.StatusOK)
	for _, args := range []string{"check metrics", "check config prometheus.yml", "check rules --lint-fatal alerts.yml", "test rules alerts_test.yml"} {
		command := exec.Command("promtool", strings.Fields(args)...)
		command.Dir, command.Stdin = examples, strings.NewReader(metrics)
		if output, err := command.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args, err, output)
		}
	}

	read := func(path string) string {
		text, err := os.ReadFile(path)
		n.check(err)
		return string(text)
	}
	rules, tests, page := read(filepath.Join(examples, "alerts.yml")), read(filepath.Join(examples, "alerts_test.yml")), read("../../../docs/feeds.md")
	for _, name := range regexp.MustCompile(`\btend_\w+`).FindAllString(rules, -1) {
		if !strings.Contains(metrics, "# TYPE "+name+" ") {
			t.Errorf("an alert reads %s, which tend does not give", name)
		}
	}
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(rules, -1) {
		if !strings.Contains(tests, `alertname="`+alert[1]+`"`) {
			t.Errorf("%s has no test", alert[1])
		}
	}
	for _, metric := range regexp.MustCompile(`# TYPE (tend_\w+)`).FindAllStringSubmatch(metrics, -1) {
		if !strings.Contains(page, "`"+metric[1]+"`") {
			t.Errorf("the manual lacks %s", metric[1])
		}
	}
}
