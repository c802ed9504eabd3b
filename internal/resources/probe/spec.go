package probe

import (
	"errors"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"time"

	"tend/internal/base/lazy"
	"tend/internal/host/command"
	"tend/resource"
)

type spec struct {
	Label string `tend:"label,name" doc:"Any name for the probe."`

	HTTP    string            `tend:"http" doc:"An http or https URL that must answer."`
	Status  []int             `tend:"status,orone" doc:"The HTTP statuses that pass; by default, 200 to 399."`
	Match   string            `tend:"match" doc:"A regular expression that the HTTP body, or the command's standard output, must match."`
	Headers map[string]string `tend:"headers" doc:"HTTP headers to send. A Host header also names the server that the certificate must be for."`
	CAFile  string            `tend:"ca_file,path" doc:"A PEM file of the certificates to trust, in place of the system's."`

	TCP string `tend:"tcp" doc:"A host:port that must accept a connection."`

	Run  resource.Command  `tend:"run" doc:"A read-only command that must exit with 0. A list is the program and its arguments; a string goes to sh -c."`
	Cwd  string            `tend:"cwd,path" doc:"The command's working directory; / by default."`
	Env  map[string]string `tend:"env" doc:"Environment variables to set for the command."`
	User string            `tend:"user,orint" doc:"The user, by name or id, who runs the command."`

	Interval       time.Duration `tend:"interval" doc:"The time between tries."`
	AttemptTimeout time.Duration `tend:"attempt_timeout" doc:"The longest that one try may take."`
	Threshold      int           `tend:"failure_threshold" doc:"How many tries in a row must fail before a daemon's healthy probe turns unhealthy."`

	streaks *streaks
}

type outputs struct {
	Healthy bool `tend:"healthy" doc:"Whether the probe passes."`
}

const (
	shortestInterval = 10 * time.Millisecond
	defaultTimeout   = time.Minute
)

var headerName = lazy.Regexp("^[\\w!#$%&'*+.^`|~-]+$")

func (s *spec) Validate() error {
	faults := []error{command.Validate("run", s.Run), command.ValidateEnv(s.Env)}
	refuse := func(wrong bool, field, message string) {
		if wrong {
			faults = append(faults, resource.Invalid(field, "%s", message))
		}
	}
	isHTTP, isTCP, isCommand := s.HTTP != "", s.TCP != "", !s.Run.IsZero()
	refuse(!isHTTP && !isTCP && !isCommand, "", "a probe needs one of http, tcp and run")
	refuse(isHTTP && isTCP, "tcp", "a probe has only one of http, tcp and run")
	refuse(isCommand && (isHTTP || isTCP), "run", "a probe has only one of http, tcp and run")

	refuse(isHTTP && !isWebURL(s.HTTP), "http", `must be a URL such as "http://localhost:8080/health"`)
	refuse(isTCP && !isHostPort(s.TCP), "tcp", `must be a host and a port, such as "localhost:5432" or "[::1]:80"`)
	refuse(slices.ContainsFunc(s.Status, func(code int) bool { return code < 100 || code > 599 }), "status", "a status is from 100 to 599")
	refuse(!areHeaders(s.Headers), "headers", "a name must be one word, and a value one line")
	_, err := regexp.Compile(s.Match)
	refuse(err != nil, "match", "must be a regular expression")
	refuse(s.Interval < shortestInterval, "interval", "must be at least 10ms")
	refuse(s.AttemptTimeout <= 0, "attempt_timeout", "must be above 0")
	refuse(s.Threshold < 1, "failure_threshold", "must be at least 1")

	refuse(!isHTTP && len(s.Status) > 0, "status", "is only for http")
	refuse(!isHTTP && len(s.Headers) > 0, "headers", "is only for http")
	refuse(!isHTTP && s.CAFile != "", "ca_file", "is only for http")
	refuse(isTCP && s.Match != "", "match", "is only for http and run")
	refuse(!isCommand && s.Cwd != "", "cwd", "is only for run")
	refuse(!isCommand && len(s.Env) > 0, "env", "is only for run")
	refuse(!isCommand && s.User != "", "user", "is only for run")
	return errors.Join(faults...)
}

func isWebURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

func isHostPort(text string) bool {
	host, port, err := net.SplitHostPort(text)
	number, _ := strconv.Atoi(port)
	return err == nil && host != "" && number > 0 && number < 1<<16
}

func areHeaders(headers map[string]string) bool {
	for name, value := range headers {
		if !headerName().MatchString(name) || slices.ContainsFunc([]byte(value), func(b byte) bool { return b < ' ' && b != '\t' }) {
			return false
		}
	}
	return true
}

func (s *spec) invocation() command.Spec {
	return command.Spec{Command: s.Run, Dir: s.Cwd, User: s.User, Env: s.Env, Limit: longestBody, Sweep: true}
}

func (s *spec) Relations() resource.Relations {
	needs := s.invocation().Needs()
	if s.CAFile != "" {
		needs = append(needs, resource.Path(s.CAFile))
	}
	return resource.Relations{Needs: needs}
}

func (s *spec) Scheduling() resource.Scheduling {
	return resource.Scheduling{Slow: true, Poll: s.Interval, Timeout: max(defaultTimeout, s.AttemptTimeout)}
}
