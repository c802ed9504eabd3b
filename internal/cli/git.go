package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tend/internal/api"
	"tend/internal/base/style"
	"tend/internal/cli/show"
	"tend/internal/deploy/gitfollow"
	"tend/internal/model/fleet"
)

type gitCommand struct {
	Follow gitFollowCommand `cmd:"" help:"Start a run for each push to a control repository. Replaces the settings."`
	Status gitStatusCommand `cmd:"" help:"Show each branch's commit and run, and what is wrong."`
	Look   gitLookCommand   `cmd:"" help:"Have the repository looked at now."`
	Forget gitForgetCommand `cmd:"" help:"Stop following, and delete the deploy key and the webhook's secret."`
}

type (
	gitFollowCommand struct {
		URL               string         `arg:"" name:"url" help:"The repository, as git takes it."`
		Branch            []string       `required:"" sep:"none" placeholder:"BRANCH=ENVIRONMENT" help:"A branch to follow, and its environment. Repeats."`
		AutoApprove       []string       `placeholder:"ENVIRONMENT" help:"Approve the runs that pushes start in this environment. Repeats."`
		Folder            string         `placeholder:"PATH" help:"Where in the repository main.tend is. Default: at the top."`
		Poll              fleet.Duration `default:"1m" placeholder:"DURATION" help:"The time between looks, or never (default: ${default})."`
		HostKeys          string         `placeholder:"FILE" help:"The SSH server's keys, as ssh-keyscan prints them."`
		DeployKey         string         `placeholder:"FILE" help:"An SSH private key. Default: the present one, or a new one."`
		WebhookSecretFile string         `placeholder:"FILE" help:"A file with the webhook's secret. Default: the present one, or a new one."`
		reasonFlag
	}
	gitStatusCommand struct{}
	gitLookCommand   struct{}
	gitForgetCommand struct{ reasonFlag }
)

func (c *gitFollowCommand) setup() (gitfollow.Setup, error) {
	s := gitfollow.Setup{Settings: gitfollow.Settings{URL: c.URL, Folder: strings.TrimSuffix(c.Folder, "/"), Poll: c.Poll}}
	for _, text := range c.Branch {
		name, environment, found := strings.Cut(text, "=")
		if !found {
			return s, fmt.Errorf("--branch: %q is not BRANCH=ENVIRONMENT", text)
		}
		s.Branches = append(s.Branches, gitfollow.Branch{Name: name, Environment: environment, AutoApprove: slices.Contains(c.AutoApprove, environment)})
	}
	for _, environment := range c.AutoApprove {
		if !slices.ContainsFunc(s.Branches, func(b gitfollow.Branch) bool { return b.Environment == environment }) {
			return s, fmt.Errorf("--auto-approve: no --branch has the environment %q", environment)
		}
	}
	hosts, hostsErr := readOptional(c.HostKeys)
	for line := range strings.Lines(hosts) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			s.HostKeys = append(s.HostKeys, line)
		}
	}
	var keyErr, secretErr error
	s.DeployKey, keyErr = readOptional(c.DeployKey)
	s.WebhookSecret, secretErr = readOptional(c.WebhookSecretFile)
	return s, cmp.Or(hostsErr, keyErr, secretErr)
}

func (c *gitFollowCommand) Run(a *app) error {
	setup, err := c.setup()
	if err != nil {
		return err
	}
	receipt, err := call(a, api.FollowGit, api.GitSetup{Why: c.why(), Body: setup})
	if err != nil {
		return err
	}
	return printResult(a, struct {
		versioned
		gitfollow.Receipt
	}{thisVersion(), receipt}, func(style.Style) string {
		text := show.Repository(receipt.Status)
		if receipt.WebhookSecret != "" {
			text += "webhook secret: " + receipt.WebhookSecret + " (shown only now)\n"
		}
		return text
	})
}

func (*gitStatusCommand) Run(a *app) error {
	status, err := call(a, api.GetGit, api.None{})
	if err != nil {
		return err
	}
	return printResult(a, struct {
		versioned
		gitfollow.Status
	}{thisVersion(), status}, func(s style.Style) string { return show.GitStatus(s, status) })
}

func (*gitLookCommand) Run(a *app) error {
	_, err := call(a, api.LookAtGit, api.None{})
	return printDone(a, err, "the repository will be looked at; see tend git status")
}

func (c *gitForgetCommand) Run(a *app) error {
	_, err := call(a, api.ForgetGit, c.why())
	return printDone(a, err, "no repository is followed")
}
