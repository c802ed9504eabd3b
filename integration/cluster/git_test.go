package cluster

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"tend/internal/deploy/gitfollow"
	"tend/internal/model/deploy"
)

func TestEachPushBecomesOneRunWhoeverCoordinates(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	t.Parallel()
	l, repo := newLab(t), t.TempDir()
	push := func(message, program string) {
		git := exec.Command("sh", "-ec", `git init -q -b main .; echo "$1" > main.tend; git add .; git -c user.name=Test -c user.email=test@example.com commit -qm "$0"`, message, program)
		git.Dir, git.Env = repo, append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1")
		if output, err := git.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	nodes := l.form("a", "b", "c")
	coordinator, other := nodes[0], nodes[2]
	awaitStatus := func(want string) {
		l.await(func() error {
			if text, err := other.try("git", "status"); err != nil || !strings.Contains(text, want) {
				return fmt.Errorf("the status lacks %q: %v\n%s", want, err, text) //nolint:errorlint // It may be nil.
			}
			return nil
		})
	}

	push("one", "# one")
	coordinator.tend("deploys", "set", "staging")
	var receipt gitfollow.Receipt
	l.await(func() (err error) {
		if receipt, err = ask[gitfollow.Receipt](other, "git", "follow", "file://"+repo, "--branch", "main=staging", "--poll", "never"); receipt.URL == "" {
			return fmt.Errorf("no receipt: %+v, %v", receipt, err) //nolint:errorlint // It may be nil.
		}
		return err
	})
	awaitStatus("submitted")

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(other.tend("api", "ca")))
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	// The API is two ports up.
	url := "https://" + strings.TrimSuffix(other.address, port) + "7402/v1/git/webhook"
	hook := func(secret string, want int) {
		l.await(func() error {
			request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader("{}"))
			request.Header.Set("X-Gitlab-Token", secret)
			response, err := client.Do(request)
			if err != nil {
				return err
			} else if response.Body.Close(); response.StatusCode != want {
				return fmt.Errorf("the hook got %s", response.Status)
			}
			return nil
		})
	}
	push("broken", "file {")
	hook("wrong", http.StatusUnauthorized)
	hook(receipt.WebhookSecret, http.StatusAccepted)
	awaitStatus("staging: the program does not check: main.tend:")

	push("two", "# two")
	hook(receipt.WebhookSecret, http.StatusAccepted)
	coordinator.kill()
	awaitStatus("submitted")
	list, err := ask[struct{ Runs []deploy.Run }](other, "deploys", "list")
	l.check(err)
	var messages []string
	for _, run := range list.Runs {
		messages = append(messages, run.Message)
	}
	if !slices.Equal(messages, []string{"two", "one"}) {
		t.Errorf("the runs are %q", messages)
	}
}
