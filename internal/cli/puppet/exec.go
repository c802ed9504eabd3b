package puppet

import (
	"cmp"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"tend/internal/host/command"
)

func (d *draft) exec() {
	d.allow("provider", "posix", "shell")
	d.label("exec", d.Title)
	run := text(cmp.Or(d.plain("name"), d.Title))
	if d.has("command") {
		run = d.command("command")
	}
	run = d.withUmask(run)
	refreshOnly := d.flag("refreshonly")
	if d.has("refresh") {
		d.onRefresh = new(d.withUmask(d.command("refresh")))
	}
	if refreshOnly && d.onRefresh != nil {
		d.note("command never runs, as refresh takes its place")
		run, d.onRefresh = *d.onRefresh, nil
	}
	d.set("run", run)
	guarded := d.guards()
	_, creates := d.field("creates")
	switch {
	case refreshOnly:
		d.set("refresh_only", boolean(true))
	case !creates:
		// Without this, tend would fail a command that leaves its guards as they were.
		d.set("always", boolean(true))
	}
	if !guarded && !refreshOnly && d.onRefresh == nil {
		d.onRefresh = &run
	}
	d.copyText("cwd", "cwd")
	d.identity()
	d.environment(strings.Join(d.strs("path"), ":"))
	d.limits()
	d.allow("logoutput", "on_failure", "false")
	d.omit("logoutput", "try_sleep")
}

// command gives a line for the shell, or a list of words.
func (d *draft) command(parameter string) expr {
	if d.isSensitive(parameter) {
		return d.secret(parameter)
	}
	if _, isList := d.Parameters[parameter].([]any); isList {
		return texts(d.strs(parameter)...)
	}
	return text(d.str(parameter))
}

func (d *draft) withUmask(command expr) expr {
	if !d.has("umask") {
		return command
	}
	umask := d.str("umask")
	if _, err := strconv.ParseUint(umask, 8, 12); err != nil || command.form == callForm {
		d.unsupported("umask")
	}
	return text("umask " + umask + "; " + script(command))
}

// script gives a command as a line for the shell.
func script(line expr) string {
	if line.form == textForm {
		return line.text
	}
	words := make([]string, len(line.items))
	for i, word := range line.items {
		words[i] = command.Quote(word.text)
	}
	return strings.Join(words, " ")
}

// guards reports whether there are any. Puppet runs a command only if every guard of every list allows it.
func (d *draft) guards() bool {
	creates, unless, onlyIf := d.strs("creates"), d.guardCommands("unless"), d.guardCommands("onlyif")
	if len(creates) > 0 {
		d.set("creates", text(creates[0]))
		// To tend, a list of them would mean that all must exist.
		for _, other := range creates[1:] {
			unless = append(unless, texts("test", "-e", other))
		}
	}
	if len(creates) > 1 && d.has("user") {
		d.reject("creates has several paths, which the user may not be able to see")
	}
	d.setGuard("only_if", onlyIf, " && ")
	d.setGuard("unless", d.needingPrograms(unless), " || ")
	return len(creates)+len(unless)+len(onlyIf) > 0
}

// needingPrograms keeps an unless whose program is missing from letting the command run. Puppet fails then, and so
// does tend with a list of words, but a shell only exits with 127.
func (d *draft) needingPrograms(unless []expr) []expr {
	if d.plain("provider") == "shell" {
		return unless
	}
	for _, guard := range unless {
		words := strings.Fields(script(guard))
		switch {
		case guard.form != callForm && (len(words) == 0 || isAlwaysInstalled(words[0])):
		case len(unless) == 1 && guard.form == listForm:
		case len(unless) == 1 && guard.form == textForm && isPlainWords(guard.text):
			return []expr{texts(words...)}
		default:
			d.caveat("an unless that goes through a shell lets its command run if its program is missing, where Puppet fails")
			return unless
		}
	}
	return unless
}

// isPlainWords reports whether a shell would only split a line at its spaces.
func isPlainWords(line string) bool {
	program, arguments, _ := strings.Cut(line, " ")
	isSpecial := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("/._-:+,", r)
	}
	return program != "" && !strings.ContainsFunc(program+strings.NewReplacer(" ", "", "=", "").Replace(arguments), isSpecial)
}

func isAlwaysInstalled(program string) bool {
	const programs = "[ bash cat cmp diff echo false find getent grep id ls sh stat test true"
	return slices.Contains(strings.Fields(programs), path.Base(program))
}

func (d *draft) guardCommands(parameter string) (commands []expr) {
	if !d.has(parameter) {
		return nil
	}
	items, isList := d.Parameters[parameter].([]any)
	if !isList || len(d.strs(parameter)) == 0 && len(items) > 0 {
		return []expr{d.command(parameter)}
	}
	for _, item := range items {
		var words []string
		for _, word := range flatten(item) {
			value, _ := scalar(word) // strs has refused any other.
			words = append(words, value)
		}
		if line, isLine := item.(string); isLine {
			commands = append(commands, text(line))
		} else {
			commands = append(commands, texts(words...))
		}
	}
	return commands
}

func (d *draft) setGuard(name string, commands []expr, operator string) {
	if len(commands) == 1 {
		d.set(name, commands[0])
	}
	if len(commands) <= 1 {
		return
	}
	scripts := make([]string, len(commands))
	for i, guard := range commands {
		switch scripts[i] = script(guard); {
		case guard.form == callForm:
			d.reject("a Sensitive guard cannot be joined with others")
		case guard.form == listForm:
		case strings.ContainsAny(scripts[i], "#\n()\\<"):
			scripts[i] = "sh -c " + command.Quote(scripts[i])
		default:
			scripts[i] = "(" + scripts[i] + ")"
		}
	}
	d.set(name, text(strings.Join(scripts, operator)))
}

// identity translates the user. tend gives a command that user's own groups, and no other.
func (d *draft) identity() {
	d.copyAccount("user", "user")
	user := cmp.Or(d.str("user"), "root")
	if user == "root" || user == "0" {
		d.allow("group", "root", "0")
	} else if account := d.model.find("user", user); account != nil {
		d.allow("group", cmp.Or(account.plain("gid"), user))
	} else if d.plain("group") == user {
		d.ignore("group")
		d.note("group is taken to be the primary group of %s", user)
	}
}

// environment translates a list of NAME=value, after a search path that may be empty.
func (d *draft) environment(searchPath string) {
	variables := map[string]string{}
	if searchPath != "" {
		variables["PATH"] = searchPath
	}
	for _, setting := range d.strs("environment") {
		name, value, ok := strings.Cut(setting, "=")
		if !ok && setting != "absent" {
			d.unsupported("environment")
		} else if ok {
			variables[strings.TrimSpace(name)] = value
		}
	}
	d.setMap("env", variables)
}

func (d *draft) setMap(name string, entries map[string]string) {
	value := expr{form: mapForm, typ: "map[str]"}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		value.items = append(value.items, text(key), text(entries[key]))
	}
	if len(entries) > 0 {
		d.set(name, value)
	}
}

func (d *draft) limits() {
	var codes []expr
	for _, value := range d.strs("returns") {
		exit, err := strconv.Atoi(value)
		if err != nil {
			d.unsupported("returns")
		}
		codes = append(codes, integer(exit))
	}
	if len(codes) > 0 {
		d.set("returns", list(codes...))
	}
	if d.has("tries") && d.number("tries") > 1 {
		d.set("retry", integer(d.number("tries")-1))
	}
	if !d.has("timeout") {
		return
	}
	const year = 365 * 24 * time.Hour
	switch seconds, err := strconv.ParseFloat(d.str("timeout"), 64); {
	case err != nil || math.IsNaN(seconds):
		d.unsupported("timeout")
	case seconds <= 0 || seconds >= year.Seconds():
		d.set("timeout", code("365d", "duration"))
	default:
		d.set("timeout", code(strconv.Itoa(int(math.Ceil(seconds)))+"s", "duration"))
	}
}

// notify is a change at every run, which refreshes what subscribes to it.
func (d *draft) notify() {
	message := text(d.name())
	if d.has("message") {
		message = d.content("message")
	}
	d.label("exec", "notify "+d.Title)
	d.set("run", list(text("printf"), text(`%s\n`), message))
	d.set("always", boolean(true))
	d.omit("withpath")
}

// repeatRefreshed adds a second exec where Puppet both runs a command and then acts on a refresh, which tend does in one run.
func (m *model) repeatRefreshed() {
	refreshed := m.refreshed()
	seconds := map[*node]*node{}
	var nodes []*node
	for _, n := range m.nodes {
		nodes = append(nodes, n)
		if n.role != translated || n.onRefresh == nil || !refreshed[n] {
			continue
		}
		second := &node{declaration: n.declaration, role: translated, repeats: n, parents: n.parents, links: slices.Clone(n.links)}
		second.fields = append([]field{{"run", *n.onRefresh}, {"refresh_only", boolean(true)}}, n.without("run", "always")...)
		second.link(link{other: n, relation: require()})
		m.claim(second, "exec", n.id.Name+" (refresh)")
		for _, parent := range n.parents {
			parent.children = append(parent.children, second)
		}
		nodes, seconds[n] = append(nodes, second), second
	}
	for i, n := range nodes {
		n.index = i
		for _, l := range n.links {
			if second := seconds[l.other]; second != nil && second != n {
				n.link(link{other: second, relation: l.relation})
			}
		}
	}
	m.nodes = nodes
}
