package mask

import (
	"regexp"
	"strings"
	"sync"
)

// shape finds secrets by their own form, or by their place in a URL, a command or a statement.
type shape struct {
	// hints are lower-case texts, one of which every match holds. They spare most lines the expression.
	hints []string
	// find's last group that took part is the secret, or else its whole match.
	find *regexp.Regexp
	// confirm, if set, must accept the secret.
	confirm func(string) bool
}

func builtinShapes() []shape {
	const (
		// gap separates the arguments of a command, also in a printed list.
		gap      = `["',]*[ ,]["']?`
		argument = `(?:'([^']+)|"([^"]+)|([^\s"'\]]+))`
		literal  = `(?:'((?:[^']|'')+)|"([^"]+)|([^\s"';]+))`
	)
	notWords := func(s string) bool { return !isWord(s) && !isObjectName(s) }
	option := func(flags string, programs ...string) shape {
		expression := `\b(?:` + strings.Join(programs, "|") + `)[\w-]*["']?(?:[ ,][^|;\n]{0,200}?)??[ ,"']` + flags + argument
		return shape{programs, regexp.MustCompile(expression), func(s string) bool { return s[0] != '-' && !isNumber(s) }}
	}
	return []shape{
		// Keys in PEM, also with the first line cut off, and in base64 once more.
		{[]string{"-----begin"}, regexp.MustCompile(`(?s)-----BEGIN [A-Z0-9 ]*(?:PRIVATE|SECRET|STATIC|Static|NKEY)[\w ]*-----(.+?)(?:-----END|$)`), nil},
		{[]string{"-----end"}, regexp.MustCompile(`((?:[\w+/=]{16,}\s+)+(?:[\w+/=]+\s+)?)-----END [A-Z ]*PRIVATE KEY`), nil},
		{[]string{"ls0tls1crudjti"}, regexp.MustCompile(`LS0tLS1CRUdJTi[\w+/=]+`), nil},
		// JSON in base64: a web token or Docker's configuration.
		{[]string{"eyj", "ewo"}, regexp.MustCompile(`\b(?:eyJ[\w+/-]{8,}(?:\.[\w-]+){1,4}|(?:eyJ|ewo[gJ])[\w+/-]{20,}=*)`), nil},
		// A slice of bytes, printed with %#v.
		{[]string{"{0x"}, regexp.MustCompile(`\{((?:0x[0-9a-f]{1,2}, ?){5,}[^}]*)`), nil},

		// URLs and connection strings.
		{[]string{"@"}, regexp.MustCompile(`://[^\s/:",]*:([^\s"]+)@`), func(s string) bool {
			port, _, hasPath := strings.Cut(s, "/")
			return !hasPath || !isNumber(port)
		}},
		{[]string{"@"}, regexp.MustCompile(`://([^\s/:@"]+)(?::[^\s"@]*)?@`), func(s string) bool { return isGenerated(s) || (len(s) > 16 && notWords(s)) }},
		{[]string{"@"}, regexp.MustCompile(`\w:([^\s"]+)@(?:tcp|unix)?\(`), nil},
		{[]string{"@"}, regexp.MustCompile(`(?:^|[\s"'=])[\w.-]+[:/]([^\s"/:]+)@(?://)?(?:[a-rt-z0-9]|s[^h]|sh[^a])`), func(s string) bool {
			isVersion := strings.Trim(s, "v.0123456789") == ""
			return notWords(s) && !isVersion
		}},
		{[]string{"jdbc:oracle"}, regexp.MustCompile(`jdbc:oracle:\w+:\w+/([^\s@]+)@`), nil},
		{[]string{"invalid port"}, regexp.MustCompile(`invalid port ":([^"]+)" after host`), nil},
		{
			[]string{"hooks.slack.com", "/api/webhooks/", "/webhookb2/", "telegram.org/bot"},
			regexp.MustCompile(`(?:hooks\.slack\.com/\w+/|/api/webhooks/|/webhookb2/|telegram\.org/bot)([\w/@:-]+)`), nil,
		},

		// Commands whose option for a password is one letter.
		option(`-p(?:`+gap+`)?`, "mysql", "mariadb", "mongo", "sshpass", "login"),
		option(`-a`+gap, "redis-cli", "valkey-cli"),
		option(`-w`+gap, "ldap"),
		option(`-P`+gap, "sqlcmd", "mosquitto", "ipmitool"), //nolint:misspell // the MQTT broker's name
		{[]string{"-u"}, regexp.MustCompile(`[ "'\[](?:-u|--user)(?:=|` + gap + `)?[\w.@-]+:` + argument), func(s string) bool { return !isNumber(s) }},
		{[]string{"--from-literal"}, regexp.MustCompile(`--from-literal(?:=|` + gap + `)[\w.-]+=` + argument), nil},
		{[]string{"add_user", "change_password", "authenticate_user"}, regexp.MustCompile(`rabbitmqctl.{1,40}(?:_user|_password)` + gap + `[\w.-]+` + gap + argument), nil},
		{[]string{"--password-stdin"}, regexp.MustCompile(`echo (?:-n )?` + argument + `["']? ?\|[^|]*--password-stdin`), nil},
		{[]string{"htpasswd"}, regexp.MustCompile(`htpasswd -\w*b\w* (?:\S*/\S+ )?\S+ ` + argument), nil},

		// SQL and Redis.
		{[]string{"identified "}, regexp.MustCompile(`(?i)\bidentified (?:(?:with|via) \S+ )?(?:by|as|using) (?:password ?\(?)?'((?:[^']|'')+)`), nil},
		{[]string{"identified "}, regexp.MustCompile(`(?i)\b(?:user|grant) .*? identified (?:with \S+ )?by "([^"]+)`), nil},
		{[]string{"identified by"}, regexp.MustCompile(`\bIDENTIFIED BY ([^\s"';]+)`), func(s string) bool { return s != "PASSWORD" && s != "RANDOM" }},
		{[]string{" replace '"}, regexp.MustCompile(`(?i)' replace ` + literal), nil},
		{[]string{"set password"}, regexp.MustCompile(`(?i)set password for \S+ ?= ?(?:password ?\()?` + literal), nil},
		{[]string{"password $"}, regexp.MustCompile(`(?i)password \$\w*\$(.+?)\$\w*\$`), nil},
		{[]string{"setuser"}, regexp.MustCompile(`(?i)acl setuser [^>\n]*>([^\s"]+)`), nil},

		// The tokens of well-known services, and hashes of passwords.
		{
			[]string{"akia", "asia", "aiza", "ya29.", "gocspx-", "age-secret-key-", "sg."},
			regexp.MustCompile(`\b(?:A[KS]IA[A-Z0-9]{16}|(?:AIza|ya29\.|GOCSPX-|AGE-SECRET-KEY-|SG\.)[\w.-]{16,})`), nil,
		},
		{
			[]string{"ghp_", "gho_", "ghs_", "ghu_", "ghr_", "_pat_", "k_live_", "k_test_", "whsec_", "npm_", "hf_", "glsa_", "glc_", "_v1_", "shpat_", "sha256~"},
			regexp.MustCompile(`\b(?:gh[posur]_|(?:github|dckr)_pat_|[sr]k_(?:live|test)_|whsec_|(?:npm|hf)_[A-Za-z0-9]{18}|gl(?:sa|c)_|do[opr]_v1_|shpat_|sha256~)[\w+/=-]{12,}`), nil,
		},
		{
			// These prefixes could also begin an object's name.
			[]string{"glpat-", "glrt-", "gldt-", "glptt-", "xox", "xapp-", "hvs.", "hvb.", "hvr.", "sk-", "pypi-", "tskey-", "nrak-", "dapi", "akcp", "atatt"},
			regexp.MustCompile(`(?:^|[^\w./-])((?:gl(?:pat|rt|dt|ptt)-|xox[a-z]-|xapp-|hv[sbr]\.|sk-|pypi-|tskey-|NRAK-|dapi|AKCp|ATATT)[\w-]{16,})`), notWords,
		},
		{[]string{"$2", "$a", "$1", "$5", "$6", "$y", "$p", "scram-sha-"}, regexp.MustCompile(`(?:\$(?:2[abxy]|apr1|[156y]|argon2\w+|pbkdf2[\w-]*)\$|SCRAM-SHA-\d+\$)[\w$./+=:,-]{16,}`), nil},
	}
}

// maxShapes is at least the number of built-in shapes. As a constant, it lets appendShapes work without allocating.
const maxShapes = 64

// shapeIndex finds the shapes that a text has hints of, in one pass over it.
type shapeIndex struct {
	shapes []shape
	// byFirstByte lists the hints that begin with each byte.
	byFirstByte [256][]hint
}

type hint struct {
	text  string
	shape int
}

// indexedShapes compiles the shapes on first use, so that a command which shows no log text never pays for it.
var indexedShapes = sync.OnceValue(func() *shapeIndex {
	index := &shapeIndex{shapes: builtinShapes()}
	for i, shape := range index.shapes {
		for _, text := range shape.hints {
			index.byFirstByte[text[0]] = append(index.byFirstByte[text[0]], hint{text, i})
		}
	}
	return index
})

// appendShapes adds the secrets that their shape gives away.
func appendShapes(secrets []span, s string) []span {
	index, lower := indexedShapes(), strings.ToLower(s)
	var hinted [maxShapes]bool
	for i := range len(lower) {
		for _, h := range index.byFirstByte[lower[i]] {
			// Comparing the last byte first spares most calls.
			if end := i + len(h.text); end <= len(lower) && lower[end-1] == h.text[len(h.text)-1] && lower[i:end] == h.text {
				hinted[h.shape] = true
			}
		}
	}
	for i := range index.shapes {
		if !hinted[i] {
			continue
		}
		shape := &index.shapes[i]
		for _, secret := range appendMatches(nil, shape.find, s) {
			if shape.confirm == nil || shape.confirm(s[secret.start:secret.end]) {
				secrets = append(secrets, secret)
			}
		}
	}
	return appendByteSlices(secrets, s)
}

// appendByteSlices adds text that was printed as a slice of bytes, such as [104 117 110 116 101 114].
func appendByteSlices(secrets []span, s string) []span {
	const minBytes = 6
	for i := range len(s) {
		if s[i] != '[' {
			continue
		}
		end, count, code := i+1, 0, 0
		for ; end < len(s); end++ {
			c := s[end]
			if isDigit(c) && code <= '~' {
				code = 10*code + int(c-'0')
				continue
			}
			isText := code == '\n' || (' ' <= code && code <= '~')
			if oneOf(c, " ,]") && isText {
				count, code = count+1, 0
				if c == ']' {
					break
				}
			} else if c != ' ' || code != 0 { // anything but the space after a comma
				count = 0
				break
			}
		}
		if count >= minBytes {
			secrets = append(secrets, span{i + 1, end})
		}
	}
	return secrets
}
