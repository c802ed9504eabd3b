package puppet

import (
	"cmp"
	"strings"
)

func (d *draft) host() {
	d.declare("hosts_entry", d.name())
	d.allow("provider", "parsed")
	d.managed("ip", "host_aliases")
	d.omit("comment")
	if d.present() {
		d.copyText("ip", "ip")
		d.copyTexts("host_aliases", "aliases")
	}
	d.ignore("ip", "host_aliases")
	d.copyText("target", "path")
}

func (d *draft) cron() {
	d.label("cron", d.name())
	d.allow("provider", "crontab")
	user := cmp.Or(d.str("user"), d.str("target"), "root")
	if d.has("target") && d.str("target") != user {
		d.unsupported("target")
	}
	schedule := d.cronSchedule()
	d.note("tend keeps jobs in /etc/cron.d: remove Puppet's entry from the crontab of %s", user)
	if !d.present() {
		d.ignore("command", "environment")
		return
	}
	d.set("schedule", text(schedule))
	// In a crontab, a bare % ends the command and starts its input.
	command := d.str("command")
	if strings.Count(command, "%") != strings.Count(command, `\%`) {
		d.reject("command has a %% with no backslash, which cron takes for a line end")
	}
	d.set("run", text(strings.ReplaceAll(command, `\%`, "%")))
	if user != "root" {
		d.set("user", text(user))
	}
	d.environment("")
	// cron takes the quotes off a value, and tend would keep them.
	if env, ok := d.field("env"); ok {
		for i := 1; i < len(env.items); i += 2 {
			value := strings.TrimSpace(env.items[i].text)
			if last := len(value) - 1; last > 0 && value[0] == value[last] && (value[0] == '"' || value[0] == '\'') {
				value = value[1:last]
			}
			env.items[i] = text(value)
		}
	}
}

func (d *draft) cronSchedule() string {
	var columns []string
	for _, parameter := range []string{"minute", "hour", "monthday", "month", "weekday"} {
		values := d.strs(parameter)
		for i, value := range values {
			// Puppet takes the whole name of a day or a month, and cron three letters.
			if value = strings.ToLower(value); value == "absent" {
				values[i] = "*"
			} else if len(value) > 3 && strings.Trim(value, "abcdefghijklmnopqrstuvwxyz") == "" && !strings.ContainsAny(value, ",-/") {
				values[i] = value[:3]
			}
		}
		columns = append(columns, cmp.Or(strings.Join(values, ","), "*"))
	}
	if special := d.str("special"); special != "" && special != "absent" {
		return "@" + special
	}
	return strings.Join(columns, " ")
}

func (d *draft) mount() {
	d.declare("mount", d.name())
	d.allow("provider", "parsed")
	d.allow("target", "/etc/fstab")
	d.allow("atboot", "true", "yes")
	d.allow("remounts", "true")
	d.omit("atboot", "remounts", "blockdevice")
	switch ensure := d.str("ensure"); ensure {
	case "mounted":
	case "unmounted", "absent":
		d.set("state", text(ensure))
	default:
		d.reject("Puppet only writes its line of /etc/fstab, and tend would also mount or unmount it")
	}
	d.copyText("device", "device")
	d.copyText("fstype", "fstype")
	d.copyText("options", "options")
	d.copyNumber("dump", "dump")
	d.copyNumber("pass", "pass")
}

func (d *draft) fileLine() {
	d.label("line", d.Title)
	d.allow("provider", "ruby")
	d.allow("replace", "true")
	d.allow("append_on_no_match", "true")
	d.allow("replace_all_matches_not_matching_line", "false")
	d.allow("encoding", "UTF-8", "utf-8")
	d.copyText("path", "path")
	present, byMatch := d.present(), d.flag("match_for_absence") && d.has("match")
	if d.has("line") && (present || !byMatch) {
		d.set("text", d.lineText("line"))
	}
	if present || byMatch {
		d.copyText("match", "match")
	}
	if present {
		d.copyText("after", "insert_after")
	}
	if several := d.flag("multiple"); d.has("match") && (present || byMatch && !several) {
		d.note("if several lines match, tend removes those too many")
	}
	d.ignore("line", "match", "after")
}

func (d *draft) lineText(parameter string) expr {
	if d.isSensitive(parameter) {
		return d.secret(parameter)
	}
	return text(d.str(parameter))
}

func (d *draft) iniSetting() {
	d.label("setting", d.Title)
	d.allow("provider", "ruby")
	d.allow("show_diff", "true")
	d.copyText("path", "path")
	d.set("format", text("ini"))
	if d.str("section") != "" {
		d.copyText("section", "section")
	}
	d.set("key", text(cmp.Or(d.str("setting"), d.name())))
	if !d.present() {
		d.ignore("value", "key_val_separator")
		return
	}
	if d.has("value") {
		d.set("value", d.lineText("value"))
	}
	d.set("separator", text(cmp.Or(d.str("key_val_separator"), " = ")))
	d.set("create", boolean(true))
}
