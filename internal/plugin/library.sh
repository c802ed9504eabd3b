# What a plugin in POSIX shell gets from: eval "$TEND_SHELL_LIBRARY"
# It needs only awk. No value is ever an argument of a program, where ps would show it.
unset TEND_SHELL_LIBRARY

_tend_replace='
function replace(text, old, new,   parts, count, i) {
	count = split(text, parts, old)
	text = parts[1]
	for (i = 2; i <= count; i++) text = text new parts[i]
	return text
}'

# Turns a request into assignments. \001, \002 and \003 stand for an escaped backslash, an escaped quote and the start of any other escape.
_tend_parse=$_tend_replace'
function restore(text) { return replace(replace(text, "\001", "\\"), "\002", "\"") }
function character(hex,   code, i) {
	for (i = 1; i <= 4; i++) code = code * 16 + index("123456789abcdef", tolower(substr(hex, i, 1)))
	if (code < 128) return code ? sprintf("%c", code) : ""
	if (code < 2048) return sprintf("%c%c", 192 + int(code / 64), 128 + code % 64)
	return sprintf("%c%c%c", 224 + int(code / 4096), 128 + int(code / 64) % 64, 128 + code % 64)
}
function scalar(   text, parts, count, i, letter) {
	text = token[++at]
	if (substr(text, 1, 1) != "\"") return text
	count = split(substr(text, 2), parts, "\003")
	text = restore(parts[1])
	for (i = 2; i <= count; i++) {
		letter = substr(parts[i], 1, 1)
		if (letter == "u") text = text character(substr(parts[i], 2, 4)) restore(substr(parts[i], 6))
		else text = text substr("\n\r\t\b\f/", index("nrtbf/", letter), 1) restore(substr(parts[i], 2))
	}
	return text
}
function json(   text, depth, part) {
	do {
		part = token[++at]
		depth += (part == "{" || part == "[") - (part == "}" || part == "]")
		if (substr(part, 1, 1) == "\"") part = replace(replace(replace(part, "\001", "\\\\"), "\002", "\\\""), "\003", "\\") "\""
		text = text part
	} while (depth && at < tokens)
	return text
}
function item() { return token[at + 1] == "{" || token[at + 1] == "[" ? json() : scalar() }
function value(   text, separator) {
	if (token[at + 1] != "[") return item()
	if (token[++at + 1] == "]") at++
	else do { text = text separator item(); separator = "\n" } while (token[++at] == ",")
	return text
}
function object(prefix,   key) {
	if (token[++at + 1] == "}") at++
	else do {
		key = scalar()
		at++
		if (prefix key == "fields") object("field_")
		else print prefix (prefix key == "id" ? "_tend_id" : key) "=\047" replace(value(), "\047", "\047\\\047\047") "\047"
	} while (token[++at] == ",")
}
{
	gsub(/\\\\/, "\001"); gsub(/\\"/, "\002"); gsub(/\\/, "\003")
	count = split($0, parts, "\"")
	for (i = 1; i <= count; i++) {
		if (i % 2 == 0) { token[++tokens] = "\"" parts[i]; continue }
		gsub(/[][{}:,]/, " & ", parts[i])
		words = split(parts[i], word, " ")
		for (j = 1; j <= words; j++) token[++tokens] = word[j]
	}
	object("")
}'

_tend_escape=$_tend_replace'
{
	gsub(/\\/, "&&")
	line = replace($0, "\"", "\\\"")
	if (line ~ /[\001-\037]/) for (i = 1; i < 32; i++) line = replace(line, sprintf("%c", i), sprintf("\\u%04x", i))
	printf "%s%s", (NR > 1 ? "\\n" : ""), line
}'

# _tend_put BEFORE TEXT [BEFORE TEXT]… END writes a line of the answer, with each text as a JSON string.
_tend_put() {
	while [ $# -gt 1 ]; do
		printf '%s"' "$1"
		case $2 in
		*[\"\\[:cntrl:]]*) printf '%s\n' "$2" | LC_ALL=C awk "$_tend_escape" ;;
		*) printf %s "$2" ;;
		esac
		printf '"'
		shift 2
	done
	printf '%s\n' "$1"
} >&3

change() { _tend_put 'changes {"field":' "$1" ',"from":' "${2-}" ',"to":' "${3-}" '}'; }
change_text() { _tend_put 'changes {"field":' "$1" ',"before":' "$2" ',"after":' "$3" '}'; }
output() { _tend_put 'outputs ' "$1" : "$2" ''; }
secret_outputs() { _tend_put 'more "secret":true'; }
watch() { _tend_put 'watch {"path":' "$1" ',"scope":' "${2-}" '}'; }
found() { _tend_put 'fields ' "$1" : "$2" ''; }
fail() { _tend_put 'error ' "${*:-it failed}" ''; exit 1; }
missing() { _tend_put 'more "missing":true'; fail "$@"; }

resource() {
	_tend_fields=
	_tend_name=$1
	shift
	while [ $# -gt 1 ]; do
		_tend_fields=$_tend_fields${_tend_fields:+,}$(_tend_put '' "$1" : "$2" '' 3>&1)
		shift 2
	done
	_tend_put 'resources {"name":' "$_tend_name" ",\"fields\":{$_tend_fields}}"
}

watches() { :; }

# Gathers the lines into one answer. It stops at the last, since what was left running may keep the pipe open.
_tend_answer() {
	changes= outputs= watch= fields= resources= error= more=
	while IFS=' ' read -r key part; do
		case $key in
		changes | outputs | watch | fields | resources | more) eval "$key=\$$key\${$key:+,}\$part" ;;
		error) error=$part ;;
		end) break ;;
		esac
	done
	[ "$key $part" = 'end 0' ] || [ "$error" ] || error="\"$op ended with exit code $part\""
	printf '{"id":%s' "$_tend_id"
	[ -z "$error" ] || printf ',"error":%s' "$error"
	[ -z "$more" ] || printf ',%s' "$more"
	[ -z "$watch" ] || printf ',"watch":[%s]' "$watch"
	[ "$op" != capture ] || printf ',"fields":{%s}' "$fields"
	printf ',"changes":[%s],"outputs":{%s},"resources":[%s]}\n' "$changes" "$outputs" "$resources"
}

_tend_request() (
	eval "$(printf '%s\n' "$_tend_line" | LC_ALL=C awk "$_tend_parse")"
	case $op in
	schema)
		files=
		for file; do files=$files${files:+,}$(_tend_put '' "$file" '' 3>&1); done
		printf '{"id":%s,"protocol":1,"files":[%s],"kinds":[%s]}\n' "$_tend_id" "$files" "$(schema </dev/null)"
		return
		;;
	watch) op=watches ;;
	esac
	{
		(set -e; "$op") 3>&1 >&2 </dev/null
		echo "end $?"
	} | _tend_answer
)

# serve [FILE]… answers requests until there are no more. The files are the plugin's other parts.
serve() {
	set +e
	while IFS= read -r _tend_line; do _tend_request "$@"; done
	exit 0
}
