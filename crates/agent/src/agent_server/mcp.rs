//! The judge as an MCP server, over streamable HTTP.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::requests::{JudgeRequest, ServerState};
use crate::wire::ToolSpec;

pub(super) fn service(
    state: ServerState,
) -> StreamableHttpService<ServerState, NeverSessionManager> {
    let config = StreamableHttpServerConfig::default().with_legacy_session_mode(false);
    StreamableHttpService::new(move || Ok(state.clone()), Arc::default(), config)
}

impl ServerHandler for ServerState {
    fn get_info(&self) -> ServerConfig {
        let us = Implementation::new("fairlap", env!("CARGO_PKG_VERSION"));
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build()).with_server_info(us)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool = |it: ToolSpec| {
            let schema = it.schema().as_object().cloned().unwrap_or_default();
            Tool::new(it.name, it.purpose, schema)
        };
        let specs = JudgeRequest::offered(&self.tools).map(JudgeRequest::spec);
        Ok(ListToolsResult::with_all_items(specs.map(tool).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let request = JudgeRequest::named(&request.name, &self.tools)
            .ok_or_else(|| ErrorData::invalid_params("there is no such tool", None))?;
        Ok(CallToolResult::success(vec![ContentBlock::text(self.ask(request).await.text)]).into())
    }
}
