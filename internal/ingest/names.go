package ingest

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/loadline-io/loadline/model"
)

func (d *draft) readDNSNames() {
	if !d.capabilities.PublishesNames {
		return
	}
	for _, written := range parseList(d.annotations[model.DNSNamesAnnotation]) {
		name := strings.ToLower(strings.TrimSuffix(written, "."))
		if len(validation.IsDNS1123Subdomain(strings.TrimPrefix(name, "*."))) > 0 {
			d.refuse(model.InvalidAnnotation, model.AnnotationField(model.DNSNamesAnnotation), "%s is not a host name; list names such as shop.example.com, with commas", quote(written))
		} else {
			d.member.DNSNames = append(d.member.DNSNames, name)
		}
	}
}
