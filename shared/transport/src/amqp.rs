//! RabbitMQ as a queue. Any failure drops the connection, and the next call makes another and declares everything
//! again, so a broker that restarts or loses its data needs no other care.

use std::{io, sync::Arc, time::Duration};

use futures_util::StreamExt;
use lapin::{
    Acker, BasicProperties, Channel, Confirmation, Connection, ConnectionProperties, Consumer, ExchangeKind,
    message::Delivery,
    options::{BasicConsumeOptions, BasicPublishOptions, ExchangeDeclareOptions, QueueDeclareOptions},
    types::{AMQPValue, FieldTable},
    uri::AMQPUri,
};
use parking_lot::Mutex as SyncMutex;
use tokio::{sync::Mutex, time::timeout};

use crate::{Depth, Queue, runtime};

/// The longest that the broker may take to answer.
const PATIENCE: Duration = Duration::from_secs(15);
const PERSISTENT: u8 = 2;

pub struct Amqp {
    uri: AMQPUri,
    jobs: String,
    hints: String,
    longest_job: Duration,
    link: Mutex<Option<Arc<Link>>>,
    unacknowledged: SyncMutex<Option<Acker>>,
}

struct Link {
    connection: Connection,
    channel: Channel,
    jobs: Mutex<Option<Consumer>>,
    hints: Mutex<Option<Consumer>>,
}

impl Amqp {
    /// Connects when first used. A job may stay unacknowledged for `longest_job`, whatever the broker's default.
    pub fn new(url: &str, name: &str, longest_job: Duration) -> Result<Self, String> {
        Ok(Self {
            // The parser's message may quote the URL, which holds a password.
            uri: url.parse().map_err(|_| "expected amqp://USER:PASSWORD@HOST:PORT/VHOST, or amqps://")?,
            jobs: format!("{name}.jobs"),
            hints: format!("{name}.hints"),
            longest_job,
            link: Mutex::default(),
            unacknowledged: SyncMutex::default(),
        })
    }

    fn call<T>(&self, wait: Duration, call: impl AsyncFnOnce(&Link) -> io::Result<T>) -> io::Result<T> {
        runtime()
            .block_on(async {
                let link = timeout(PATIENCE, self.link()).await.unwrap_or_else(|late| Err(late.into()))?;
                let outcome = timeout(wait + PATIENCE, call(&link)).await.unwrap_or_else(|late| Err(late.into()));
                if outcome.is_err() {
                    self.link.lock().await.take_if(|current| Arc::ptr_eq(current, &link));
                }
                outcome
            })
            .map_err(|error| io::Error::other(format!("the broker at {} failed: {error}", self.uri.authority.host)))
    }

    async fn link(&self) -> io::Result<Arc<Link>> {
        let mut link = self.link.lock().await;
        if let Some(link) = link.as_ref().filter(|link| link.connection.status().connected()) {
            return Ok(link.clone());
        }
        Ok(link.insert(Arc::new(self.connect().await.map_err(io::Error::other)?)).clone())
    }

    async fn connect(&self) -> lapin::Result<Link> {
        let properties = ConnectionProperties::default().with_connection_name("trommel".into());
        let connection = Connection::connect_uri(self.uri.clone(), properties).await?;
        let channel = connection.create_channel().await?;
        channel.confirm_select(Default::default()).await?;
        channel.basic_qos(1, Default::default()).await?;
        let durable = ExchangeDeclareOptions { durable: true, ..Default::default() };
        channel
            .exchange_declare(self.hints.as_str().into(), ExchangeKind::Fanout, durable, FieldTable::default())
            .await?;
        self.declare_jobs(&channel).await?;
        Ok(Link { connection, channel, jobs: Mutex::default(), hints: Mutex::default() })
    }

    async fn declare_jobs(&self, channel: &Channel) -> lapin::Result<Depth> {
        let mut arguments = FieldTable::default();
        arguments.insert("x-queue-type".into(), AMQPValue::LongString("quorum".into()));
        arguments.insert("x-consumer-timeout".into(), AMQPValue::LongLongInt(self.longest_job.as_millis() as i64));
        let queue = channel.queue_declare(self.jobs.as_str().into(), QueueDeclareOptions::durable(), arguments).await?;
        Ok(Depth { waiting: queue.message_count() as usize, receivers: queue.consumer_count() as usize })
    }

    async fn subscribe(&self, channel: &Channel) -> lapin::Result<Consumer> {
        let mut arguments = FieldTable::default();
        arguments.insert("x-queue-type".into(), AMQPValue::LongString("classic".into()));
        let own = channel.queue_declare("".into(), QueueDeclareOptions::exclusive(), arguments).await?.name().clone();
        let exchange = self.hints.as_str().into();
        channel.queue_bind(own.clone(), exchange, "".into(), Default::default(), FieldTable::default()).await?;
        let options = BasicConsumeOptions { no_ack: true, ..Default::default() };
        channel.basic_consume(own, "".into(), options, FieldTable::default()).await
    }
}

async fn next(
    consumer: &Mutex<Option<Consumer>>,
    start: impl Future<Output = lapin::Result<Consumer>>,
    wait: Duration,
) -> io::Result<Option<Delivery>> {
    let mut slot = consumer.lock().await;
    let consumer = match &mut *slot {
        Some(consumer) => consumer,
        None => slot.insert(start.await.map_err(io::Error::other)?),
    };
    match timeout(wait, consumer.next()).await {
        Ok(Some(delivery)) => delivery.map(Some).map_err(io::Error::other),
        Ok(None) => Err(io::Error::other("it cancelled the subscription")),
        Err(_) => Ok(None),
    }
}

async fn send(link: &Link, exchange: &str, queue: &str, message: &[u8]) -> io::Result<()> {
    // A confirm alone does not say that the message reached a queue.
    let options = BasicPublishOptions { mandatory: !queue.is_empty(), ..Default::default() };
    let properties = BasicProperties::default().with_delivery_mode(PERSISTENT);
    let sent = link.channel.basic_publish(exchange.into(), queue.into(), options, message, properties).await;
    match sent.map_err(io::Error::other)?.await.map_err(io::Error::other)? {
        Confirmation::Ack(None) => Ok(()),
        _ => Err(io::Error::other("it did not take a message")),
    }
}

impl Queue for Amqp {
    fn publish(&self, job: &[u8]) -> io::Result<()> {
        self.call(Duration::ZERO, async |link| send(link, "", &self.jobs, job).await)
    }

    fn receive(&self, wait: Duration) -> io::Result<Option<Vec<u8>>> {
        let delivery = self.call(wait, async |link| {
            let queue = self.jobs.as_str().into();
            let start = link.channel.basic_consume(queue, "".into(), Default::default(), FieldTable::default());
            next(&link.jobs, start, wait).await
        })?;
        Ok(delivery.map(|delivery| {
            *self.unacknowledged.lock() = Some(delivery.acker);
            delivery.data
        }))
    }

    /// If the connection was lost meanwhile, the job is already back in the queue.
    fn acknowledge(&self) -> io::Result<()> {
        let Some(acker) = self.unacknowledged.lock().take().filter(Acker::usable) else { return Ok(()) };
        self.call(Duration::ZERO, async |_| acker.ack(Default::default()).await.map(drop).map_err(io::Error::other))
    }

    fn depth(&self) -> io::Result<Depth> {
        self.call(Duration::ZERO, async |link| self.declare_jobs(&link.channel).await.map_err(io::Error::other))
    }

    fn announce(&self, hint: &[u8]) -> io::Result<()> {
        self.call(Duration::ZERO, async |link| send(link, &self.hints, "", hint).await)
    }

    fn listen(&self, wait: Duration) -> io::Result<Option<Vec<u8>>> {
        let delivery = self.call(wait, async |link| next(&link.hints, self.subscribe(&link.channel), wait).await)?;
        Ok(delivery.map(|delivery| delivery.data))
    }
}

impl Drop for Amqp {
    fn drop(&mut self) {
        if let Some(link) = self.link.get_mut().take() {
            let close = async { timeout(Duration::from_secs(1), link.connection.close(200, "done".into())).await };
            _ = runtime().block_on(close);
        }
    }
}
