package chronicle

import (
	"os/user"
	"strconv"

	"tend/internal/host/watch"
	"tend/internal/model/report"
	"tend/internal/observe/history"
)

// writerOf names a process only if it alone was seen to do what can have caused the changes.
func writerOf(testimony *watch.Testimony, changes []report.Change) *history.Writer {
	var content, attributes bool
	for _, change := range changes {
		isAttribute := change.Field == "mode" || change.Field == "owner" || change.Field == "group"
		content, attributes = content || !isAttribute, attributes || isAttribute
	}
	var writers []history.Writer
	for _, p := range testimony.Writers(content, attributes) {
		writers = append(writers, history.Writer{
			Known: true, PID: p.PID, Command: p.Command, Executable: p.Executable, UID: p.UID, User: userName(p.UID), Login: userName(p.LoginUID),
		})
	}
	if len(writers) == 1 {
		return &writers[0]
	}
	return &history.Writer{Among: writers}
}

// userName gives the number of a user who has no local entry.
func userName(uid *int) string {
	if uid == nil {
		return ""
	}
	if found, err := user.LookupId(strconv.Itoa(*uid)); err == nil {
		return found.Username
	}
	return strconv.Itoa(*uid)
}
