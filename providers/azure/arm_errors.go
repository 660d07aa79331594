package azure

import (
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
)

const noReason = "Azure gave no reason."

// armError is ARM's answer to a call or the end of an operation. It replaces the SDK's error, which prints whole responses.
type armError struct {
	// status is zero for an operation.
	status        int
	Code, Message string
	Details       []armError
}

func (e *armError) Error() string {
	text := e.Code + ": " + e.Message
	for _, detail := range e.Details {
		if detail.Message != e.Message {
			text += " " + detail.Error()
		}
	}
	return text
}

var secretField = regexp.MustCompile(`"(?:data|password)":\s*"([^"]+)"`)

// secretsIn finds the key material in a request, since an error may quote it.
func secretsIn(request []byte) *strings.Replacer {
	var pairs []string
	for _, field := range secretField.FindAllSubmatch(request, -1) {
		pairs = append(pairs, string(field[1]), "[redacted]")
	}
	return strings.NewReplacer(pairs...)
}

func parseARMError(status int, response []byte, secrets *strings.Replacer) *armError {
	var body struct{ Error armError }
	if json.Unmarshal([]byte(secrets.Replace(string(response))), &body) != nil || body.Error.Code == "" {
		body.Error = armError{Code: strings.ReplaceAll(http.StatusText(status), " ", ""), Message: noReason}
	}
	body.Error.status = status
	return &body.Error
}

func hasStatus(err error, status int) bool {
	answer, is := errors.AsType[*armError](err)
	return is && answer.status == status
}

// isMissing believes only ARM itself: a 404 from a proxy or a wrong endpoint says nothing about the resource.
func isMissing(err error) bool {
	answer, is := errors.AsType[*armError](err)
	return is && answer.status == http.StatusNotFound && answer.Message != noReason &&
		(answer.Code == "ResourceNotFound" || answer.Code == "NotFound" || answer.Code == "ResourceGroupNotFound")
}

// isRejection reports a fault in the body of a PUT. That includes naming a resource that we may not join.
func isRejection(err error) bool {
	answer, is := errors.AsType[*armError](err)
	return is && (answer.status == http.StatusBadRequest || answer.Code == "LinkedAuthorizationFailed")
}

// blaming keeps the reason of an error that is a Refusal already.
func blaming(err error, blame ...model.Origin) *providers.Refusal {
	refusal := &providers.Refusal{Reason: model.ProviderRefused, Blame: blame, Err: err}
	if inner, is := errors.AsType[*providers.Refusal](err); is {
		refusal.Reason = inner.Reason
	}
	if len(blame) == 0 {
		// An empty list would stand for every member of the step.
		refusal.Blame = []model.Origin{{}}
	}
	return refusal
}

func isStale(err error) bool { return hasStatus(err, http.StatusPreconditionFailed) }

func codeOf(err error) string {
	if answer, is := errors.AsType[*armError](err); is {
		return answer.Code
	}
	return ""
}
