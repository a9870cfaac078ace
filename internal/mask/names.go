package mask

import (
	"slices"
	"strings"
)

// sensitivity is how surely a name marks its value as a secret.
type sensitivity int

const (
	public sensitivity = iota
	// suspect names, such as "key" and "session", mostly hold something harmless.
	suspect
	// ambiguous names, such as "secret" and "auth", hold a secret or the name of an object.
	ambiguous
	// credential names, such as "token" and "apiKey", hold a secret that a program made.
	credential
	// password names hold a secret that may be a plain word.
	password
)

// hides reports whether a value that is assigned to such a name must be hidden.
func (s sensitivity) hides(value string) bool {
	const minSuspect, maxShortName = 12, 5
	if s == public || isPlaceholder(value) || isFilePath(value) {
		return false
	}
	switch s {
	case suspect:
		return (len(value) >= minSuspect && isGenerated(value)) || isEncodedText(value)
	case ambiguous:
		first, _, _ := strings.Cut(value, " ")
		short := len(value) <= maxShortName && (isWord(value) || isNumber(value))
		return !short && !isObjectName(value) && !isURL(value) && !isErrorWord(first)
	}
	return true
}

// weakened returns the sensitivity of a word that is not the last part of its name.
// "DB_PASSWORD_PROD" holds a password, but "TokenSignerDegraded" and "authMode" hold nothing secret.
func (s sensitivity) weakened() sensitivity {
	switch s {
	case password:
		return credential
	case credential, ambiguous:
		return suspect
	}
	return public
}

// maxNameLength is the longest word that is read as a name. Of a longer one, the end is read.
const maxNameLength = 96

// classify judges a name such as "DB_PASSWORD", "clientSecret" or "--token-file"
// by its last part that has a meaning. before is the word in front of it in
// prose, which tells "API key" from "map key".
func classify(before, name string) sensitivity {
	var buffer [maxNameLength]byte
	name = name[max(len(name)-maxNameLength, 0):]
	if strings.HasSuffix(name, "_KEY") && !strings.HasSuffix(name, "PUBLIC_KEY") {
		return credential // an environment variable
	}
	found, isLast := public, true
	for name != "" && found == public {
		var part string
		name, part = cutLastPart(name)
		word := appendLower(buffer[:0], part)
		switch role := roleOf(string(word)); {
		case role == describes && isLast:
			return public
		case role == neutral:
			continue
		}
		found = classifyWord(string(word))
		if found == suspect || found == ambiguous {
			qualifier := before
			if name != "" {
				_, qualifier = cutLastPart(name)
			}
			if isQualified(strings.ToLower(qualifier), string(word)) {
				found = credential
			}
		}
		if !isLast {
			found = found.weakened()
		}
		isLast = false
	}
	return found
}

// cutLastPart splits off the last run of letters of a name in snake, kebab or camel case.
func cutLastPart(name string) (rest, part string) {
	end := len(name)
	for end > 0 && !isLetter(name[end-1]) {
		end--
	}
	start := end
	for start > 0 && isLower(name[start-1]) {
		start--
	}
	if start < end {
		if start > 0 && isUpper(name[start-1]) {
			start--
		}
		return name[:start], name[start:end]
	}
	for start > 0 && isUpper(name[start-1]) {
		start--
	}
	return name[:start], name[start:end]
}

func appendLower(to []byte, letters string) []byte {
	for i := range len(letters) {
		to = append(to, letters[i]|0x20)
	}
	return to
}

// classifyWord judges one lower-case part of a name.
func classifyWord(word string) sensitivity {
	switch word {
	case "pwd", "pw", "passwords", "passcode", "requirepass", "masterauth", "rootpw", "bindpw", "sshpass", "storepass", "keypass", "dbpass":
		return password
	case "authorization", "bearer", "jwt", "psk", "otp", "totp", "hmac", "dockerconfigjson", "dockercfg", "mnemonic", "keytab",
		"cookie", "cookies", "sessionid", "jsessionid", "phpsessid":
		return credential
	case "auth", "credential", "credentials", "creds", "pass", "pin", "pat", "tokens", "signature", "sig", "salt", "pepper":
		return ambiguous
	case "key", "keys", "secrets", "session", "sid", "code", "license", "licence", "seed", "response", "assertion", "sas", "basic", "dsn":
		return suspect
	}
	for _, ending := range [...]string{"password", "passwd", "passphrase"} {
		if strings.HasSuffix(word, ending) {
			return password
		}
	}
	if strings.HasSuffix(word, "token") {
		return credential
	}
	for _, ending := range [...]string{"secret", "key"} {
		if qualifier, ok := strings.CutSuffix(word, ending); ok && isQualified(qualifier, ending) {
			return credential
		}
	}
	if strings.HasSuffix(word, "secret") {
		return ambiguous
	}
	return public
}

// isQualified reports whether the first word makes a credential of the second, as in "client secret".
func isQualified(qualifier, word string) bool {
	switch word {
	case "key", "keys":
		return slices.Contains([]string{
			"api", "access", "secret", "private", "priv", "account", "tls", "ssh", "client", "auth", "app", "application", "master", "shared",
			"signing", "encryption", "license", "licence", "unseal", "recovery", "routing", "integration", "subscription", "session", "hmac",
		}, qualifier)
	case "secret":
		return slices.Contains([]string{"client", "api", "app", "shared", "signing", "jwt", "hmac", "consumer", "session", "cookie"}, qualifier)
	case "pass":
		return slices.Contains([]string{"db", "user", "admin", "root", "smtp", "mysql", "redis", "default", "bind", "auth"}, qualifier)
	}
	return false
}

// role is what the last part of a name does to the parts before it.
type role int

const (
	unknown role = iota
	// neutral parts leave the meaning as it is: "passwordValue" is a password.
	neutral
	// describes is for parts that say something about a secret: "passwordFile" is no password.
	describes
)

func roleOf(word string) role {
	switch word {
	case "", "value", "val", "data", "string", "str", "text", "plain", "plaintext", "raw", "bytes", "base", "b", "hex", "pem", "json",
		"encoded", "content", "contents", "old", "new", "header":
		return neutral
	case "name", "names", "ref", "refs", "reference", "selector", "namespace", "ns", "file", "files", "filename", "path", "dir", "url", "uri",
		"endpoint", "type", "kind", "mode", "method", "policy", "source", "provider", "ttl", "expiry", "expiration", "seconds", "period",
		"interval", "timeout", "time", "at", "length", "len", "size", "count", "version", "enabled", "required", "uid", "checksum", "stdin":
		return describes
	}
	return unknown
}

// classifyPath judges a field by its path, such as "spec.env[name=TOKEN].value" or "/data/tls.key".
func classifyPath(path string) sensitivity {
	if isUnnamedVariable(path) {
		return credential
	}
	found := classify("", path)
	steps := strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune("./[]", r) })
	if len(steps) < 2 {
		return found
	}
	// A sensitive step before the last makes a field only suspect: "credentials.admin", "containers[name=reset-password].image".
	if last := steps[len(steps)-1]; classify("", last) == public && roleOf(strings.ToLower(last)) != neutral {
		found = min(found, suspect)
	}
	return max(found, classifyMap(steps[0], false))
}

// isUnnamedVariable reports whether a path leads to an environment variable's value by its index, so that its name is not known.
func isUnnamedVariable(path string) bool {
	rest, ok := strings.CutSuffix(path, "value")
	variable := strings.TrimRight(rest, "./[]0123456789")
	return ok && strings.HasSuffix(variable, "env") && len(rest) > len(variable)+1
}

// classifyMap judges the values in a map by the map's name. inSecret says that the map may be a Secret's.
func classifyMap(name string, inSecret bool) sensitivity {
	switch {
	case strings.EqualFold(name, "stringData"), strings.EqualFold(name, "string_data"), strings.EqualFold(name, "secretData"):
		return password
	case strings.EqualFold(name, "data") && inSecret:
		return password
	case strings.EqualFold(name, "data"), strings.EqualFold(name, "binaryData"):
		return suspect
	}
	return public
}
