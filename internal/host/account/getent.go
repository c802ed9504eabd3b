package account

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

const (
	// directoryTimeout bounds the wait for a directory server that does not answer.
	directoryTimeout = 10 * time.Second
	// getentNotFound is getent's exit code for a key that has no entry.
	getentNotFound = 2
)

// directoryEntry gives at least count fields of the entry for key.
func directoryEntry(ctx context.Context, database, key string, count int) ([]string, error) {
	// getent reads whatever strtoul accepts as an id, so "+0" would find root.
	_, isID := parseID(key)
	_, err := strconv.ParseInt(strings.TrimSpace(key), 10, 64)
	if !isID && !errors.Is(err, strconv.ErrSyntax) {
		return nil, ErrUnknown
	}
	line, err := getent(ctx, database, key)
	if err != nil {
		return nil, err
	}
	fields := strings.Split(line, ":")
	if len(fields) < count {
		return nil, fmt.Errorf("getent %s gave a malformed entry", database)
	}
	return fields, nil
}

// getent gives the first line that the system's name service has for key.
func getent(ctx context.Context, database, key string) (string, error) {
	if key == "" || key[0] == '-' || strings.ContainsAny(key, ":\n\x00") {
		return "", ErrUnknown
	}
	program, err := exec.LookPath("getent")
	if err != nil {
		if program, err = exec.LookPath("/usr/bin/getent"); err != nil {
			return "", ErrUnknown
		}
	}
	ctx, cancel := context.WithTimeout(ctx, directoryTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, database, key)
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == getentNotFound {
		return "", ErrUnknown
	}
	if err != nil {
		return "", fmt.Errorf("getent %s: %w", database, cmp.Or(ctx.Err(), err))
	}
	line, _, _ := strings.Cut(string(output), "\n")
	return line, nil
}
