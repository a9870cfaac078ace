package audit

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
)

// fromLogEntry reads the Cloud Logging entry that GKE writes in place of an
// event. It has no query, no resource version and no pod.
func (r *request) fromLogEntry(raw *rawEvent) {
	r.id = stringOf(raw.insertID)
	r.finished = timeOf(raw.timestamp)
	r.done = true
	r.annotations = raw.labels
	r.dryRun = member(raw.labels, "command.gke.io/dryRun") != ""
	grpcCode := 0
	for key, value := range members(raw.payload) {
		switch key {
		case "methodName":
			method := stringOf(value)
			r.verb = Verb(method[strings.LastIndexByte(method, '.')+1:])
		case "resourceName":
			r.readPath(stringOf(value))
		case "authenticationInfo":
			r.user = stringOf(member(value, "principalEmail"))
		case "requestMetadata":
			r.agent = stringOf(member(value, "callerSuppliedUserAgent"))
		case "status":
			grpcCode, _ = strconv.Atoi(member(value, "code")) // a missing code means success
			r.message = stringOf(member(value, "message"))
		case "request":
			r.body = bodyOf(value)
		case "response":
			r.reply = bodyOf(value)
		}
	}
	r.code = httpStatus(grpcCode)
	if grpcCode != 0 {
		code, _ := strconv.Atoi(member(r.reply, "code")) // only a logged reply has one
		r.code = cmp.Or(code, r.code)
	}
}

// httpStatus returns the HTTP status that a gRPC code stands for.
func httpStatus(grpcCode int) int {
	switch grpcCode {
	case 0:
		return http.StatusOK
	case 3, 9: // invalid argument, failed precondition
		return http.StatusUnprocessableEntity
	case 4:
		return http.StatusGatewayTimeout
	case 5:
		return http.StatusNotFound
	case 6, 10: // already exists, aborted
		return http.StatusConflict
	case 7:
		return http.StatusForbidden
	case 8:
		return http.StatusTooManyRequests
	case 14:
		return http.StatusServiceUnavailable
	case 16:
		return http.StatusUnauthorized
	}
	return http.StatusInternalServerError
}
