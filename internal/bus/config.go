package bus

import (
	"errors"
	"fmt"
	"strings"

	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/secret"
)

const (
	maxPartitions = 64
	maxReplicas   = 5
	// minBytesPerPartition gives a log stream room for three messages of the largest size.
	minBytesPerPartition = 8 << 20
)

// Config is the nats section of the settings.
type Config struct {
	// URL lists the addresses of an external NATS, separated by commas. Empty means embedded.
	URL     secret.Value `mapstructure:"url"`
	URLFile string       `mapstructure:"url_file"`

	Username     string       `mapstructure:"username"`
	Password     secret.Value `mapstructure:"password"`
	PasswordFile string       `mapstructure:"password_file"`
	Token        secret.Value `mapstructure:"token"`
	TokenFile    string       `mapstructure:"token_file"`
	// CredentialsFile is a .creds file, which holds a user's JWT and seed.
	CredentialsFile string           `mapstructure:"credentials_file"`
	TLS             access.ClientTLS `mapstructure:"tls"`

	// Replicas is the number of copies of each stream. Zero means three on a cluster, and otherwise one.
	Replicas int `mapstructure:"replicas"`
	// Partitions is fixed by the first start.
	Partitions int `mapstructure:"partitions"`
	// StorageBytes bounds what one NATS server stores, checkpoints aside.
	StorageBytes int64 `mapstructure:"storage_bytes"`
	// DiscardDamagedState lets a job drop what it cannot read and go on, rather than stop.
	DiscardDamagedState bool `mapstructure:"discard_damaged_state"`
}

// DefaultConfig returns the settings for an embedded server. NATS holds a
// stream's files in memory whole, and they are half as large for a stream under
// 32 MiB, which the defaults therefore keep the log streams to.
func DefaultConfig() Config {
	return Config{Partitions: 4, StorageBytes: 256 << 20}
}

// Validate reports every mistake in the settings.
func (c Config) Validate() error {
	errs := []error{c.TLS.Validate("nats.tls")}
	fail := func(format string, args ...any) { errs = append(errs, fmt.Errorf(format, args...)) }

	if _, err := c.resolved(); err != nil {
		errs = append(errs, err)
	}
	if c.Partitions < 1 || c.Partitions > maxPartitions {
		fail("nats.partitions is %d; use 1 to %d", c.Partitions, maxPartitions)
	} else if c.StorageBytes < c.minStorageBytes() {
		fail("nats.storage_bytes is %d; use at least %dMiB, which is 8MiB for each partition", c.StorageBytes, c.minStorageBytes()>>20)
	}
	switch {
	case c.Replicas < 0 || c.Replicas > maxReplicas:
		fail("nats.replicas is %d; use 1 to %d, or 0 to choose by the size of NATS", c.Replicas, maxReplicas)
	case c.Replicas > 1 && c.embedded():
		fail("nats.replicas is %d, but the embedded server is a single node; set nats.url to a cluster", c.Replicas)
	}
	hasPassword, hasToken := c.Password != "" || c.PasswordFile != "", c.Token != "" || c.TokenFile != ""
	if hasPassword != (c.Username != "") {
		fail("nats.username and nats.password go together; set both or neither")
	}
	if hasToken && hasPassword {
		fail("nats.token and nats.password are both set; keep one")
	}
	return errors.Join(errs...)
}

func (c Config) embedded() bool { return c.URL == "" && c.URLFile == "" }

func (c Config) minStorageBytes() int64 { return minBytesPerPartition * int64(c.Partitions) }

// The shares of StorageBytes. What they leave, about 23%, is headroom for
// checkpoints: were there no room for those, no lines could ever be purged.
func (c Config) partitionBytes() int64    { return c.StorageBytes / 8 * 3 / int64(c.Partitions) }
func (c Config) notificationBytes() int64 { return c.StorageBytes / 4 }
func (c Config) updateBytes() int64       { return max(c.StorageBytes/16, maxMessageBytes) }
func (c Config) sinkStateBytes() int64    { return c.StorageBytes / 64 }

// requiredMaxBytes is the size limit of the control or the checkpoint stream, in an account that demands one.
func (c Config) requiredMaxBytes(stream string) int64 {
	if stream == controlStream {
		return max(c.StorageBytes/64, 2*maxMessageBytes)
	}
	return c.StorageBytes / 4
}

// resolved returns the settings with each secret read from its file.
func (c Config) resolved() (Config, error) {
	var urlErr, passwordErr, tokenErr error
	c.URL, urlErr = secret.Resolve("nats.url", c.URL, c.URLFile)
	c.Password, passwordErr = secret.Resolve("nats.password", c.Password, c.PasswordFile)
	c.Token, tokenErr = secret.Resolve("nats.token", c.Token, c.TokenFile)
	if c.URL != "" {
		_, urlErr = hostsOf(c.URL)
	}
	return c, errors.Join(urlErr, passwordErr, tokenErr)
}

// hostsOf returns the part of a list of addresses that holds no credential.
func hostsOf(list secret.Value) (string, error) {
	var hosts []string
	for address := range strings.SplitSeq(list.Reveal(), ",") {
		address = strings.TrimSpace(address)
		if !strings.Contains(address, "://") {
			address = "nats://" + address
		}
		parsed, ok := access.ParseURL(address, "nats", "tls", "ws", "wss")
		if !ok {
			return "", fmt.Errorf("nats.url: address %d is not a NATS address; write nats://host:4222, with commas between several", len(hosts)+1)
		}
		hosts = append(hosts, parsed.Host)
	}
	return strings.Join(hosts, ","), nil
}
