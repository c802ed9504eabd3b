package stdlib_test

import (
	"testing"

	"tend/internal/host/awsconfig/awstest"
)

func TestAnUnapprovedProgramAsksAWSNothing(t *testing.T) {
	p := newProgram(t)
	p.aws, p.confined = awstest.Start(t), true
	p.start(`
assert secret.ssm("/db") != "", "ssm"
assert secret.secrets_manager("db") != "", "secrets_manager"
assert host.ec2.region != "", "ec2"`)
	for _, source := range []string{`secret.ssm("/db")`, `secret.secrets_manager("db")`, "host.ec2"} {
		p.await(source + " is not read until the revision is approved")
	}
	p.aws.With(func(a *awstest.Account) {
		if len(a.Calls) > 0 {
			t.Errorf("AWS was asked for %v", a.Calls)
		}
	})
}
