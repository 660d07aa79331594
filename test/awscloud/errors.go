package awscloud

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// errReplyLost is no API error, as a broken connection gives none.
var errReplyLost = errors.New("connection reset before the reply")

func fail(code, format string, args ...any) error {
	return failWith(http.StatusBadRequest, code, fmt.Sprintf(format, args...))
}

// failWith wraps an API error as the SDK does.
func failWith(status int, code, message string) error {
	fault := smithy.FaultClient
	if status >= http.StatusInternalServerError {
		fault = smithy.FaultServer
	}
	return &awshttp.ResponseError{RequestID: "emulated", ResponseError: &smithyhttp.ResponseError{
		Response: &smithyhttp.Response{Response: &http.Response{StatusCode: status}},
		Err:      &smithy.GenericAPIError{Code: code, Message: message, Fault: fault},
	}}
}

func invalid(format string, args ...any) error { return fail("ValidationError", format, args...) }

func misconfigured(format string, args ...any) error {
	return fail("InvalidConfigurationRequest", format, args...)
}

// notEmulated refuses what AWS would take, so that no test passes on a feature that is ignored.
func notEmulated(what string) error { return fail("NotEmulated", "the emulator lacks %s", what) }

// ErrorCode returns AWS's code for an error, or "" if it has none.
func ErrorCode(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

func inRange(what string, n, lowest, highest int32) error {
	if n < lowest || n > highest {
		return invalid("%s '%d' must be between '%d' and '%d' inclusive", what, n, lowest, highest)
	}
	return nil
}

func first(errs ...error) error { return cmp.Or(errs...) }
