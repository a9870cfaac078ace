package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/loopwatch/loopwatch/internal/secret"
)

// Credentials is a bearer token, a user name with a password, or both. The
// zero value means none.
type Credentials struct {
	Token        secret.Value `mapstructure:"token"`
	TokenFile    string       `mapstructure:"token_file"`
	Username     string       `mapstructure:"username"`
	Password     secret.Value `mapstructure:"password"`
	PasswordFile string       `mapstructure:"password_file"`
}

// Enabled reports whether any setting is given.
func (c Credentials) Enabled() bool { return c != Credentials{} }

// Validate reports settings that do not go together. It reads no file.
func (c Credentials) Validate(key string) error {
	if (c.Username == "") != (c.Password == "" && c.PasswordFile == "") {
		return fmt.Errorf("%[1]s.username and %[1]s.password (or password_file) go together; set both or neither", key)
	}
	if strings.Contains(c.Username, ":") {
		return fmt.Errorf("%s.username holds a colon, which basic authentication cannot carry; choose another name", key)
	}
	return nil
}

// Load reads the files, and returns the credentials ready for use.
func (c Credentials) Load(key string) (Auth, error) {
	token, tokenErr := secret.Resolve(key+".token", c.Token, c.TokenFile)
	password, passwordErr := secret.Resolve(key+".password", c.Password, c.PasswordFile)
	if err := errors.Join(c.Validate(key), tokenErr, passwordErr); err != nil {
		return Auth{}, err
	}
	if !c.Enabled() {
		return Auth{}, nil
	}
	return Auth{&Credentials{Token: token, Username: c.Username, Password: password}}, nil
}

// Auth is loaded Credentials. The zero value asks for nothing and sends nothing.
type Auth struct {
	loaded *Credentials // a pointer, so that printing an Auth shows no secret
}

// Apply puts the credentials on an outgoing request. The token wins over the password.
func (a Auth) Apply(r *http.Request) {
	switch c := a.loaded; {
	case c == nil:
	case c.Token != "":
		r.Header.Set("Authorization", "Bearer "+c.Token.Reveal())
	default:
		r.SetBasicAuth(c.Username, c.Password.Reveal())
	}
}

// Allows reports whether an incoming request shows the token or the password.
// Where there is only a token, it is also taken as the password of any user,
// because browsers and some shippers can send nothing else.
func (a Auth) Allows(r *http.Request) bool {
	c := a.loaded
	if c == nil {
		return true
	}
	if username, password, ok := r.BasicAuth(); ok {
		if c.Username == "" {
			return Equal(password, c.Token.Reveal())
		}
		return Equal(username+":"+password, c.Username+":"+c.Password.Reveal())
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return c.Token != "" && strings.EqualFold(scheme, "Bearer") && Equal(strings.TrimSpace(token), c.Token.Reveal())
}

// Require answers 401 to the requests that Allows refuses, and passes the rest to next.
func (a Auth) Require(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !a.Allows(r) {
			http.Error(w, SetChallenge(w.Header()), http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// SetChallenge sets the header of a 401 that makes a browser ask for a password, and returns the message for its body.
func SetChallenge(header http.Header) string {
	header.Set("WWW-Authenticate", `Basic realm="loopwatch", charset="UTF-8"`)
	return "credentials are missing or wrong"
}

// Equal compares two secrets in a time that tells nothing of where they differ.
func Equal(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}
