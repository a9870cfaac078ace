package forward

import (
	"errors"
	"fmt"

	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/secret"
)

// Config is the settings under "forward".
type Config struct {
	// Addr is where to listen. Empty turns the input off.
	Addr string `mapstructure:"addr"`
	// SharedKey makes senders prove that they know it. It encrypts nothing.
	SharedKey     secret.Value `mapstructure:"shared_key"`
	SharedKeyFile string       `mapstructure:"shared_key_file"`
	// Users, if there are any, makes each sender also log in as one of them.
	Users []User           `mapstructure:"users"`
	TLS   access.ServerTLS `mapstructure:"tls"`
}

// User is an account that a sender can name in the handshake.
type User struct {
	Username     string       `mapstructure:"username"`
	Password     secret.Value `mapstructure:"password"`
	PasswordFile string       `mapstructure:"password_file"`
}

// DefaultConfig listens on loopback, on the protocol's usual port.
func DefaultConfig() Config { return Config{Addr: "127.0.0.1:24224"} }

// Validate reports every mistake together. It reads no file.
func (c Config) Validate() error {
	errs := []error{c.TLS.Validate("forward.tls")}
	if c.Addr != "" {
		errs = append(errs, access.ValidateAddr("forward.addr", c.Addr, DefaultConfig().Addr))
	}
	if len(c.Users) > 0 && c.SharedKey == "" && c.SharedKeyFile == "" {
		errs = append(errs, errors.New("forward.users log in during the shared-key handshake; set forward.shared_key too"))
	}
	named := map[string]bool{}
	for i, user := range c.Users {
		switch {
		case user.Username == "", user.Password == "" && user.PasswordFile == "":
			errs = append(errs, fmt.Errorf("forward.users[%d] needs a username, and a password or password_file", i))
		case named[user.Username]:
			errs = append(errs, fmt.Errorf("forward.users[%d] repeats the username %q; keep one", i, user.Username))
		}
		named[user.Username] = true
	}
	return errors.Join(errs...)
}
