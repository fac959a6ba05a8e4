package admission

containers := input.request.object.spec.template.spec.containers

unpinned contains container.image if {
	some container in containers
	endswith(container.image, ":latest")
}

patch := [operation |
	some index, container in containers
	not contains(container.image, "/")
	operation := {
		"op": "replace",
		"path": sprintf("/spec/template/spec/containers/%d/image", [index]),
		"value": sprintf("docker.io/library/%s", [container.image]),
	}
]

verdict := {"allowed": false, "status": {"message": sprintf("pin the image %s", [min(unpinned)])}} if {
	count(unpinned) > 0
} else := {"allowed": true, "patchType": "JSONPatch", "patch": base64.encode(json.marshal(patch))}

review := {
	"apiVersion": "admission.k8s.io/v1",
	"kind": "AdmissionReview",
	"response": object.union(verdict, {"uid": input.request.uid}),
}
