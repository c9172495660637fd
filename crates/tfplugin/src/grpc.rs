//! Speaks gRPC on the client's connection, and routes each method to [`Service`].
//!
//! A new RPC needs its messages in [`crate::proto`], a method of the service and a line in [`route`].

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{FutureExt, Map};
use futures_util::stream::{BoxStream, Stream, StreamExt};
use hyper::body::Incoming;
use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use tokio_util::sync::CancellationToken;
use tonic::Status;
use tonic::server::{Grpc, ServerStreamingService, UnaryService};
use tonic_prost::ProstCodec;

use crate::Provider;
use crate::proto::{Empty, SchemaResponse};
use crate::service::Service;
use crate::transport::Connection;

type Request = http::Request<Incoming>;
type Response = http::Response<tonic::body::Body>;

/// The clients' own limit is 256 MiB; tonic's default of 4 MiB is less than some real values.
const MAX_MESSAGE_BYTES: usize = 256 << 20;

/// Time for the reply to `Shutdown` to go out. Calls that are still running are not waited for.
const SHUTDOWN_GRACE: Duration = Duration::from_millis(200);

/// Serves until the client asks for a shutdown or goes away.
pub async fn serve<P: Provider>(service: Service<P>, connection: Connection) {
    let shutdown = CancellationToken::new();
    let shared = Arc::new((Arc::new(service), shutdown.clone()));
    let handler = service_fn(move |request| {
        let shared = Arc::clone(&shared);
        async move {
            let (service, shutdown) = &*shared;
            Ok::<_, Infallible>(route(service, shutdown, request).await)
        }
    });
    // The user's `-parallelism` is the only limit on concurrent calls.
    let mut http = http2::Builder::new(TokioExecutor::new());
    let mut serving = pin!(http.max_concurrent_streams(None).serve_connection(TokioIo::new(connection), handler));
    // A connection that breaks means what one that closes does: nobody is left to answer.
    if shutdown.run_until_cancelled(serving.as_mut()).await.is_none() {
        serving.as_mut().graceful_shutdown();
        let _ = tokio::time::timeout(SHUTDOWN_GRACE, serving).await;
    }
}

async fn route<P: Provider>(service: &Arc<Service<P>>, shutdown: &CancellationToken, request: Request) -> Response {
    let uri = request.uri().clone();
    match uri.path().strip_prefix("/tfplugin6.Provider/").unwrap_or(uri.path()) {
        "GetProviderSchema" => unary(request, |Empty {}| ready(SchemaResponse::from(service.schemas()))).await,
        "GetResourceIdentitySchemas" => unary(request, |Empty {}| ready(service.identity_schemas())).await,
        "ValidateProviderConfig" => unary(request, |message| service.validate_provider(message)).await,
        "ConfigureProvider" => unary(request, |message| service.configure(message)).await,
        "ValidateResourceConfig" => unary(request, |message| service.validate_resource(message)).await,
        "UpgradeResourceState" => unary(request, |message| service.upgrade(message)).await,
        "ReadResource" => unary(request, |message| service.read(message)).await,
        "PlanResourceChange" => unary(request, |message| service.plan(message)).await,
        "ApplyResourceChange" => unary(request, |message| service.apply(message)).await,
        "ImportResourceState" => unary(request, |message| service.import(message)).await,
        "MoveResourceState" => unary(request, |message| service.take_over(message)).await,
        "ValidateDataResourceConfig" => unary(request, |message| service.validate_data_source(message)).await,
        "ReadDataSource" => unary(request, |message| service.read_data_source(message)).await,
        "ValidateListResourceConfig" => unary(request, |message| service.validate_list(message)).await,
        "ListResource" => streaming(request, |message| Arc::clone(service).list(message)).await,
        "ValidateActionConfig" => unary(request, |message| service.validate_action(message)).await,
        "PlanAction" => unary(request, |message| service.plan_action(message)).await,
        "InvokeAction" => streaming(request, |message| Arc::clone(service).invoke_action(message)).await,
        "StopProvider" => unary(request, |Empty {}| ready(service.stop())).await,
        "/plugin.GRPCController/Shutdown" => {
            shutdown.cancel();
            unary(request, |Empty {}| ready(Empty {})).await
        }
        "/plugin.GRPCBroker/StartStream" => {
            // Go's gRPC drops a connection that has had no open call for 30 minutes, and we would exit in the
            // middle of a long apply. Leaving this otherwise unused stream open prevents that.
            shutdown.cancelled().await;
            Status::ok("").into_http()
        }
        method => Status::unimplemented(method).into_http(),
    }
}

async fn unary<In, Out, Fut>(request: Request, handler: impl Fn(In) -> Fut) -> Response
where
    In: Message + Default + 'static,
    Out: Message + 'static,
    Fut: Future<Output = Out>,
{
    let mut grpc = Grpc::new(ProstCodec::<Out, In>::default()).max_decoding_message_size(MAX_MESSAGE_BYTES);
    grpc.unary(AlwaysOk(handler), request).await
}

async fn streaming<In, Out, S>(request: Request, handler: impl Fn(In) -> S) -> Response
where
    In: Message + Default + 'static,
    Out: Message + 'static,
    S: Stream<Item = Out> + Send + 'static,
{
    let mut grpc = Grpc::new(ProstCodec::<Out, In>::default()).max_decoding_message_size(MAX_MESSAGE_BYTES);
    grpc.server_streaming(Streamed(handler), request).await
}

/// Adapts a handler that reports its failures inside its reply.
struct AlwaysOk<F>(F);

impl<In, Out, Fut: Future<Output = Out>, F: Fn(In) -> Fut> UnaryService<In> for AlwaysOk<F> {
    type Response = Out;
    type Future = Map<Fut, fn(Out) -> Result<tonic::Response<Out>, Status>>;

    fn call(&mut self, request: tonic::Request<In>) -> Self::Future {
        (self.0)(request.into_inner()).map(|reply| Ok(tonic::Response::new(reply)))
    }
}

/// The same for a handler whose reply is a stream.
struct Streamed<F>(F);

impl<In, Out: 'static, S: Stream<Item = Out> + Send + 'static, F: Fn(In) -> S> ServerStreamingService<In>
    for Streamed<F>
{
    type Response = Out;
    type ResponseStream = BoxStream<'static, Result<Out, Status>>;
    type Future = Ready<Result<tonic::Response<Self::ResponseStream>, Status>>;

    fn call(&mut self, request: tonic::Request<In>) -> Self::Future {
        ready(Ok(tonic::Response::new((self.0)(request.into_inner()).map(Ok).boxed())))
    }
}
