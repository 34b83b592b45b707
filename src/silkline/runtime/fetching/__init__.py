"""What the Scrapy components share: settings, further requests, frames and logins."""
