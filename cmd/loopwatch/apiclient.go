package main

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/config"
	"github.com/loopwatch/loopwatch/internal/text"
)

const (
	apiTimeout      = 30 * time.Second
	maxRefusalBytes = 4 << 10
)

// localServerUsage describes --http-addr for a command that connects to it, rather than listens.
const localServerUsage = "reach the loopwatch that listens on this machine's `HOST:PORT`"

// serverFlags say how to reach a running loopwatch, where its own settings do not.
type serverFlags struct {
	url string
	tls access.ClientTLS
}

func (f *serverFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.url, "url", "", "reach loopwatch at `URL` (default: http.addr of the settings)")
	flags.StringVar(&f.tls.CAFile, "ca-file", "", "trust the certificate authorities in the PEM `FILE`")
	flags.StringVar(&f.tls.CertFile, "cert-file", "", "show the client certificate in the PEM `FILE`")
	flags.StringVar(&f.tls.KeyFile, "key-file", "", "take that certificate's key from the PEM `FILE`")
	cmd.MarkFlagsRequiredTogether("cert-file", "key-file")
	addConfigFlags(cmd, config.FileFlag, "http.addr")
	flags.Lookup("http-addr").Usage = localServerUsage
}

// call sends body as JSON, unless it is nil, and likewise reads the answer into result.
func (f *serverFlags) call(cmd *cobra.Command, method, path string, body, result any) error {
	cfg, err := loadConfig(cmd)
	if err != nil {
		return err
	}
	base, ok := access.ParseURL(cmp.Or(f.url, cfg.HTTP.LocalURL()))
	if !ok {
		return errors.New("--url: give the page's full address, such as https://loopwatch.example.com")
	}
	auth, authErr := cfg.HTTP.UIAuth.Load("http.ui_auth")
	tlsConfig, tlsErr := f.tlsConfig(cfg.HTTP.TLS)
	if err := errors.Join(authErr, tlsErr); err != nil {
		return err
	}
	var content bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&content).Encode(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(cmd.Context(), method, strings.TrimRight(base.String(), "/")+path, &content)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	auth.Apply(request)

	client := access.NewClient(tlsConfig, apiTimeout)
	defer client.CloseIdleConnections()
	response, err := client.Do(request)
	if err != nil {
		return unreachable(base, err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return refusal(response, access.Redactor(request.Header))
	}
	if gap := response.Header.Get("Loopwatch-Incomplete"); gap != "" {
		warn(cmd, gap)
	}
	if result != nil && json.NewDecoder(response.Body).Decode(result) != nil {
		return fmt.Errorf("the answer from %s is not loopwatch's; check --url", base.Redacted())
	}
	return nil
}

// tlsConfig trusts the local server's own certificate, whose names are its public ones and not 127.0.0.1.
func (f *serverFlags) tlsConfig(server access.ServerTLS) (*tls.Config, error) {
	tlsConfig, err := f.tls.Load("tls")
	if err != nil || f.url != "" || f.tls.CAFile != "" || !server.Enabled() {
		return tlsConfig, err
	}
	own, err := os.ReadFile(server.CertFile)
	if err != nil {
		return nil, fmt.Errorf("http.tls.cert_file: %w", err)
	}
	tlsConfig = cmp.Or(tlsConfig, &tls.Config{})
	tlsConfig.InsecureSkipVerify = true
	tlsConfig.VerifyConnection = func(state tls.ConnectionState) error {
		for block, rest := pem.Decode(own); block != nil; block, rest = pem.Decode(rest) {
			if bytes.Equal(block.Bytes, state.PeerCertificates[0].Raw) {
				return nil
			}
		}
		return errors.New("its certificate is not the one in http.tls.cert_file")
	}
	return tlsConfig, nil
}

func unreachable(base *url.URL, err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	remedy := "give its address with --url, or its settings with --config"
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		remedy = "use the name in its certificate, and give a private authority with --ca-file"
	}
	return fmt.Errorf("cannot reach loopwatch at %s: %w; %s", base.Redacted(), err, remedy)
}

func refusal(response *http.Response, hider *strings.Replacer) error {
	content, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusalBytes)) // the status alone is an answer
	var answer struct{ Error string }
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		return errors.New("the credential is missing or wrong; set LOOPWATCH_HTTP_UI_AUTH_TOKEN, " +
			"or LOOPWATCH_HTTP_UI_AUTH_USERNAME and LOOPWATCH_HTTP_UI_AUTH_PASSWORD, or give the server's settings with --config")
	case json.Unmarshal(content, &answer) == nil && answer.Error != "":
		return errors.New(text.Printable(answer.Error))
	case response.StatusCode == http.StatusNotFound, response.StatusCode == http.StatusMethodNotAllowed:
		return fmt.Errorf("the server answered %s; check --url, and that its release has silences", response.Status)
	}
	return fmt.Errorf("the server answered %s: %s", response.Status, text.Cut(strings.TrimSpace(text.Printable(hider.Replace(string(content)))), 300))
}
