package show

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"tend/internal/base/style"
	"tend/internal/model/fleet"
	"tend/internal/model/report"
)

// Backup says what one holds.
func Backup(c fleet.Contents) string {
	text := fmt.Sprintf("taken on %s at %s, with %s and %s\nmembers: %s\n", style.Printable(c.Node), c.Taken.Format(time.RFC3339),
		report.Plural(c.Keys, "key"), report.Plural(c.Tokens, "token"), style.Printable(strings.Join(c.Members, ", ")))
	if c.Stale {
		text += "that node had no quorum, so it may have lacked the last changes\n"
	}
	return text
}

// Rotation says what the rotation of the CA waits for.
func Rotation(progress fleet.RotationProgress) string {
	text := progress.Phase.Text()
	if len(progress.Waiting) > 0 {
		text += "; waiting for " + report.Some(progress.Waiting)
	}
	if len(progress.Absent) > 0 {
		text += "; off: " + report.Some(progress.Absent)
		if progress.Until.After(time.Now()) {
			text += " (waited for until " + progress.Until.Format(time.RFC3339) + ")"
		}
	}
	return text
}

// Members is a table of them.
func Members(census fleet.Census) string {
	return table(census.Members, "NAME ROLE ALIVE ADDRESS LABELS", func(m fleet.Member) []string {
		alive := yesNo(m.Alive)
		if census.Stale && m.Role == fleet.Client {
			alive = "unknown"
		}
		return []string{m.Name, string(m.Role), alive, m.Address, labelsText(m.Labels)}
	})
}

// JoinTokens is a table of them.
func JoinTokens(tokens []fleet.Token) string {
	return table(tokens, "ID EXPIRES USED VOTE APPROVAL LABELS", func(token fleet.Token) []string {
		used := strconv.Itoa(token.Used)
		if token.Uses > 0 {
			used += " of " + strconv.Itoa(token.Uses)
		}
		return []string{token.ID, expiryText(token.Expires), used, yesNo(!token.NoVote), yesNo(token.Approval), labelsText(token.Labels)}
	})
}

// Applicants is a table of the nodes that wait for approval.
func Applicants(applicants []fleet.Applicant) string {
	return table(applicants, "NAME KEY FROM SINCE TOKEN LABELS", func(r fleet.Applicant) []string {
		return []string{r.Name, r.Key[:min(len(r.Key), 16)], r.From, Time(r.Since), r.Token, labelsText(r.Labels)}
	})
}
