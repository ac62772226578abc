//! The fleet's commands: two servers, and their client.

mod allocator;
mod cancel;
mod client;
mod dismiss;
mod dispatcher;
mod feeds;
mod reload;
mod retry;
mod service;
mod status;
mod submit;
mod wait;
mod worker;

use crate::failure::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    Submit(Box<submit::Args>),
    Status(status::Args),
    Retry(retry::Args),
    Cancel(cancel::Args),
    Feeds(feeds::Args),
    Reload(reload::Args),
    Dismiss(dismiss::Args),
    Dispatcher(dispatcher::Args),
    Worker(worker::Args),
}

pub fn run(command: Command) -> Outcome {
    match command {
        Command::Submit(args) => submit::run(*args),
        Command::Status(args) => status::run(args),
        Command::Retry(args) => retry::run(args),
        Command::Cancel(args) => cancel::run(args),
        Command::Feeds(args) => feeds::run(args),
        Command::Reload(args) => reload::run(args),
        Command::Dismiss(args) => dismiss::run(args),
        Command::Dispatcher(args) => dispatcher::run(args),
        Command::Worker(args) => worker::run(args),
    }
}
