package otlp

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/testing/ingesttest"
)

func TestARefusalIsAStatusInTheRequestsEncoding(t *testing.T) {
	auth, err := access.Credentials{Token: "sesame"}.Load("auth")
	if err != nil {
		t.Fatal(err)
	}
	rig := ingesttest.New()
	rig.Before = func(context.Context) error { return errors.New("full") }
	unmarshal := map[string]func([]byte, proto.Message) error{jsonType: protojson.Unmarshal, protobufType: proto.Unmarshal}
	for contentType, valid := range encodings(t, example()) {
		for _, c := range []struct {
			token string
			body  []byte
			code  int
			says  string
		}{
			{"other", valid, http.StatusUnauthorized, "credentials"},
			{"sesame", valid[:len(valid)/2], http.StatusBadRequest, ""},
			{"sesame", valid, http.StatusServiceUnavailable, "try again"},
		} {
			reply := ingesttest.Post(NewHandler(rig, rig.Gate, auth), "/v1/logs", c.body, "Content-Type", contentType, "Authorization", "Bearer "+c.token)
			var got status.Status
			err := unmarshal[contentType](reply.Body.Bytes(), &got)
			if err != nil || reply.Code != c.code || reply.Header().Get("Content-Type") != contentType || got.Message == "" || !strings.Contains(got.Message, c.says) {
				t.Errorf("%s: got %d %q, %v; want %d", contentType, reply.Code, reply.Body, err, c.code)
			}
		}
	}
}
