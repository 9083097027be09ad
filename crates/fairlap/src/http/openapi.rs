//! Builds the router and its OpenAPI document together, from the types that the routes use.

use std::sync::Arc;

use axum::handler::Handler;
use axum::http::Method;
use axum::routing::{MethodFilter, get, on};
use axum::{Json, Router};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

use super::guard::OPEN_ROUTES;
use super::{Server, reply};

pub(crate) const REFUSALS: [(u16, &str); 13] = [
    (400, "The request, its task or its options are wrong"),
    (401, "The token is missing or wrong"),
    (403, "The request came from a web page, or from another user"),
    (404, "There is no such task or job"),
    (405, "The route takes another method"),
    (408, "The request took too long to arrive"),
    (413, "The request is too large"),
    (415, "The request is not marked as JSON"),
    (421, "The request is for a judge of another rank"),
    (422, "This machine cannot make that statement or report"),
    (429, "The queue is full; `Retry-After` says for how many seconds"),
    (500, "The judge is broken"),
    (503, "The judge is stopping"),
];

pub(super) struct Api {
    /// Of the routes that are added next.
    pub(super) tag: &'static str,
    router: Router<Arc<Server>>,
    paths: Value,
    requests: SchemaGenerator,
    replies: SchemaGenerator,
}

pub(super) struct Operation<'a> {
    described: &'a mut Value,
    requests: &'a mut SchemaGenerator,
    replies: &'a mut SchemaGenerator,
}

impl Api {
    pub(super) fn new() -> Self {
        let settings = SchemaSettings::draft2020_12()
            .with(|it| it.definitions_path = "/components/schemas".into());
        Self {
            tag: "fairlap",
            router: Router::new(),
            paths: json!({}),
            requests: settings.clone().into_generator(),
            replies: settings.for_serialize().into_generator(),
        }
    }

    pub(super) fn route<T: 'static>(
        &mut self,
        method: Method,
        path: &str,
        handler: impl Handler<T, Arc<Server>>,
        summary: &str,
    ) -> Operation<'_> {
        let filter = MethodFilter::try_from(method.clone()).expect("it is a usual method");
        self.router = std::mem::take(&mut self.router).route(path, on(filter, handler));

        let (method, path) = (method.as_str().to_lowercase(), path.replace('*', ""));
        let words = path.split('/').filter(|it| !["", "v1"].contains(it));
        let id: Vec<_> =
            [&*method].into_iter().chain(words.map(|it| it.trim_matches(['{', '}']))).collect();
        let variable = path.split_once('{').map(|(_, rest)| rest.trim_end_matches('}'));
        let parameter = |name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } });
        let described = &mut self.paths[&path][&method];
        *described = json!({
            "operationId": id.join("_"),
            "summary": summary,
            "tags": [self.tag],
            "parameters": Vec::from_iter(variable.map(parameter)),
        });
        for (status, _) in REFUSALS {
            described["responses"][status.to_string()] =
                json!({ "$ref": format!("#/components/responses/{status}") });
        }
        if OPEN_ROUTES.contains(&&*path) {
            described["security"] = json!([]);
        }
        Operation { described, requests: &mut self.requests, replies: &mut self.replies }
    }

    /// Each route, with its summary.
    #[cfg(test)]
    pub(super) fn summaries(&self) -> Vec<(String, String)> {
        let mut summaries = Vec::new();
        for (path, methods) in self.paths.as_object().unwrap() {
            for (method, operation) in methods.as_object().unwrap() {
                let summary = operation["summary"].as_str().unwrap().to_owned();
                summaries.push((format!("{} {path}", method.to_uppercase()), summary));
            }
        }
        summaries
    }

    pub(super) fn finish(mut self, needs_token: bool) -> Router<Arc<Server>> {
        let error = content(self.replies.subschema_for::<reply::Error>());
        let refusal = |(status, meaning): (u16, _)| {
            (status.to_string(), json!({ "description": meaning, "content": error }))
        };
        let mut schemas = self.requests.take_definitions(true);
        schemas.extend(self.replies.take_definitions(true));
        let document = json!({
            "openapi": "3.1.0",
            "info": {
                "title": "fairlap",
                "version": env!("CARGO_PKG_VERSION"),
                "description": env!("CARGO_PKG_DESCRIPTION"),
            },
            "security": Vec::from_iter(needs_token.then(|| json!({ "token": [] }))),
            "paths": self.paths,
            "components": {
                "schemas": schemas,
                "responses": Value::from_iter(REFUSALS.map(refusal)),
                "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            },
        });
        self.router.route("/openapi.json", get(Json(document)))
    }
}

impl Operation<'_> {
    pub(super) fn body<T: JsonSchema>(self) -> Self {
        let content = content(self.requests.subschema_for::<T>());
        self.described["requestBody"] = json!({ "required": true, "content": content });
        self
    }

    /// Each field of `T` is an optional number or text.
    pub(super) fn query<T: JsonSchema>(self) -> Self {
        let all = T::json_schema(self.requests).to_value();
        let parameters = self.described["parameters"].as_array_mut().expect("it starts as a list");
        for (name, field) in all["properties"].as_object().into_iter().flatten() {
            let mut schema = field.clone();
            // A query has no null.
            schema["type"] = field["type"][0].clone();
            parameters.push(json!({ "name": name, "in": "query", "schema": schema }));
        }
        self
    }

    pub(super) fn gives<T: JsonSchema>(self, status: u16) -> Self {
        let content = content(self.replies.subschema_for::<T>());
        self.described["responses"][status.to_string()] =
            json!({ "description": "The answer", "content": content });
        self
    }

    pub(super) fn gives_text(self, kind: &str) {
        self.described["responses"]["200"] =
            json!({ "description": "The answer", "content": { kind: {} } });
    }

    pub(super) fn gives_nothing(self) {
        self.described["responses"]["204"] = json!({ "description": "It is done" });
    }
}

fn content(schema: schemars::Schema) -> Value {
    json!({ "application/json": { "schema": schema } })
}
